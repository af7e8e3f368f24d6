#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <span>

#include "placement/dense_memory.hpp"
#include "placement/prefetch.hpp"
#include "placement/shape_mask.hpp"

namespace shoal::placement {

/// Lower goes first. It has at most `rank_bits` bits.
using Rank = std::uint64_t;
inline constexpr int rank_bits = 55;

/// Something that takes its turn in a `Ranking`, as that ranking last saw it.
struct Contender {
  /// What a placement touches of one, with up to eight resource types.
  static constexpr std::size_t hot_bytes = 2 * cache_line_bytes;

  Rank rank = 0;
  ShapeMask shapes = 0;       ///< What it waits for. With none, it is not listed.
  std::uint8_t position = 0;  ///< In its run.
};

/// What a search reads of four contenders. Unused lanes have no shapes.
struct RankLine {
  static constexpr std::size_t lanes = 4;

  std::array<std::uint64_t, lanes> keys{};
  std::array<ShapeMask, lanes> shapes{};
};

/// Finds contenders in the order of their ranks.
///
/// Ranks change far more often than they are read, so they are not kept sorted. Contenders lie in runs that
/// each cover a range of ranks, in any order. A new rank is then mostly one store, and a search is a pass of
/// vector instructions over one run, with no branch on the data.
class Ranking {
 public:
  /// Lists, moves or drops the contender.
  void update(Contender& contender, Rank rank, ShapeMask shapes);

  /// As `update`, where only the rank changes.
  void rerank(Contender& contender, Rank rank) {
    if (runs_ != nullptr && contender.shapes != 0) {
      if (runs_->size() > 1) return move(contender, rank);
      runs_->data()->set_rank(contender.position, rank);
    }
    contender.rank = rank;
  }

  /// Starts to load what a search or a `rerank` reads first. It takes no branch.
  void prefetch_runs() const {
    prefetch(runs_ != nullptr ? static_cast<const void*>(runs_.get()) : this, sizeof(Runs));
  }

  /// Starts to load what a `rerank` writes.
  void prefetch_rank(const Contender& contender) const {
    if (runs_ != nullptr && runs_->size() == 1 && contender.shapes != 0)
      prefetch(&runs_->data()->line_of(contender.position), 1);
  }

  /// Searches, and starts to load the address of the one that it finds.
  void prefetch_first(const ShapeSet& wanted) const {
    if (runs_ == nullptr) return;
    for (const Run& run : *runs_) {
      const Key key = run.least(wanted, 0);
      if (key != no_key) return prefetch(static_cast<const void*>(&run.members()[key % longest_run]), 1);
    }
  }

  /// Null unless just one is listed.
  [[nodiscard]] const Contender* sole() const { return sole_; }
  [[nodiscard]] ShapeMask shapes() const { return shapes_; }

  /// Calls `visit(contender)` in order for those that wait for one of the shapes, until it returns true.
  template <class Visit>
  void visit(const ShapeSet& wanted, const Visit& visit) const {
    if (runs_ == nullptr) {
      if (wanted.may_meet(shapes_)) visit(*sole_);
      return;
    }
    for (const Run& run : *runs_) {
      for (Key key = run.least(wanted, 0); key != no_key; key = run.least(wanted, key + 1)) {
        if (visit(run.owner(key))) return;
      }
    }
  }

 private:
  /// A rank and then a position, so that the least key also tells whose it is.
  using Key = std::uint64_t;
  static constexpr int position_bits = 63 - rank_bits;
  static constexpr std::size_t longest_run = std::size_t{1} << position_bits;
  static constexpr Key no_key = ~Key{};

  class Run {
   public:
    using Line = RankLine;
    static constexpr std::size_t lanes = Line::lanes;

    explicit Run(Rank lowest = 0) : floor_(lowest) {}

    /// The least key from `from` on, among those that wait for one of the shapes; or `no_key`.
    [[nodiscard, gnu::always_inline]] Key least(const ShapeSet& wanted, Key from) const {
      if ((shapes_ & wanted.on_any_page()) == 0 || (shapes_ & wanted.pages()) == 0) return no_key;
      const bool known = from == 0 && ((wanted.on_any_page() | wanted.pages()) & ~searched_) == 0;
      return known && is_wanted(wanted, found_) ? found_ : search(wanted, from);
    }

    [[nodiscard]] Contender& owner(Key key) const { return *members_.data()[key % longest_run]; }

    [[nodiscard]] const Line& line_of(std::size_t position) const { return lines_.data()[position / lanes]; }

    void set_rank(std::size_t position, Rank rank) {
      lines_.data()[position / lanes].keys[position % lanes] = rank << position_bits | position;
      searched_ = 0;
    }

    void add(Contender& contender);
    void remove(std::size_t position);
    void clear();
    [[nodiscard]] std::span<Contender* const> members() const { return members_; }
    [[nodiscard]] ShapeMask shapes() const { return shapes_; }
    /// Its ranks lie from here to the next run's floor, both included.
    [[nodiscard]] Rank floor() const { return floor_; }

   private:
    [[nodiscard]] Key search(const ShapeSet& wanted, Key from) const;
    [[nodiscard, gnu::always_inline]] bool is_wanted(const ShapeSet& wanted, Key key) const {
      return wanted.may_meet(line_of(key % longest_run).shapes[key % lanes]);
    }
    [[nodiscard]] ShapeMask& shapes_at(std::size_t position) {
      return lines_[position / lanes].shapes[position % lanes];
    }

    /// The last search from the start found that none with these shapes comes before `found_`.
    mutable ShapeMask searched_ = 0;
    mutable Key found_ = 0;
    ShapeMask shapes_ = 0;
    absl::InlinedVector<Line, 1, DenseAllocator<Line>> lines_;
    absl::InlinedVector<Contender*, lanes, DenseAllocator<Contender*>> members_;
    Rank floor_;
  };
  using Runs = absl::InlinedVector<Run, 1, DenseAllocator<Run>>;

  Run* run_for(Rank rank);
  Run* run_of(const Contender& contender);
  void move(Contender& contender, Rank rank);
  void insert(Contender& contender);
  void erase(Run* run, std::size_t position);

  ShapeMask shapes_ = 0;
  /// Most users have one job and most jobs one demand. Those need no runs, and so cost no further cache miss.
  Contender* sole_ = nullptr;
  DensePointer<Runs> runs_;
};

}  // namespace shoal::placement
