#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>

#include "placement/prefetch.hpp"
#include "placement/requests.hpp"
#include "placement/shape_mask.hpp"

namespace shoal::placement {

/// Lower goes first.
using Rank = std::uint64_t;

/// The first in line below a contender. It only tells a search what to prefetch, so it may be out of date.
struct Lead {
  JobHandle job{};
  DemandId demand{};
};

/// Something that takes its turn in a `Ranking`, as that ranking last saw it.
struct Contender {
  Rank rank = 0;
  ShapeMask shapes = 0;  ///< What it waits for. With none, it is not listed.
};

/// Contenders in the order of their ranks. They lie in short sorted runs, each with the union of its shapes,
/// so a move copies little and a search steps over whole runs that hold nothing it could place.
class Ranking {
 public:
  struct Entry {
    Rank rank;
    ShapeMask shapes;
    Contender* contender;
    Lead lead;
  };

  /// Lists, moves or drops the contender.
  void update(Contender& contender, Rank rank, ShapeMask shapes, Lead lead);

  /// Prepares for an `update` of the contender that has this rank.
  void prefetch_around(Rank rank) const;

  [[nodiscard]] ShapeMask shapes() const { return shapes_; }

  [[nodiscard]] Lead lead() const { return shapes_ == 0 ? Lead{} : runs_[0].entries[0].lead; }

  /// Calls `visit(entry)` in order for those that wait for one of the shapes, until it returns true.
  template <class Visit>
  void visit(const ShapeSet& wanted, Visit visit) const {
    for (const Run& run : runs_) {
      if (!wanted.may_meet(run.shapes)) continue;
      for (const Entry& entry : run.entries) {
        if (wanted.may_meet(entry.shapes) && visit(entry)) return;
      }
    }
  }

 private:
  static constexpr std::size_t longest_run = 20;

  struct Run {
    Rank floor = 0;  ///< Its ranks lie from here to the next run's floor, both included.
    ShapeMask shapes = 0;
    absl::InlinedVector<Entry, 1> entries;

    void gather_shapes();
  };

  Run* run_for(Rank rank);
  void insert(const Entry& entry);
  void erase(Run* run, Entry* entry);

  ShapeMask shapes_ = 0;
  /// Never empty. Most users have one job and most jobs one demand, which then costs no further cache miss.
  absl::InlinedVector<Run, 1> runs_{Run{}};
};

}  // namespace shoal::placement
