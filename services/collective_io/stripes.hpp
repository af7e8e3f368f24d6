#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"
#include "files/division.hpp"
#include "shoal/group.hpp"

namespace shoal::collective_io {

using files::Range;

/// A file's stripes are dealt to the ranks in turn. So a page always has the same writer, which keeps the
/// caches of a network file system right.
inline constexpr std::uint64_t stripe_bytes = mib;

/// Some of one rank's visible bytes.
struct Portion {
  const Layout* layout = nullptr;
  Range visible;

  [[nodiscard]] std::uint64_t size() const { return visible.end - visible.begin; }
  /// Of its first byte in the file. It has one.
  [[nodiscard]] std::uint64_t offset() const { return layout->offset_of(visible.begin); }

  /// The part that lies in a stripe.
  [[nodiscard]] Portion in_stripe(std::uint64_t stripe) const;

  /// Calls `take(offset in the file, offset in the portion, bytes)` for each piece.
  template <class Take>
  void for_each_piece(Take take) const {
    for (std::uint64_t at = visible.begin; at < visible.end;) {
      const std::uint64_t bytes = std::min(layout->run_at(at), visible.end - at);
      take(layout->offset_of(at), at - visible.begin, bytes);
      at += bytes;
    }
  }
};

/// Each rank serves at most one of its stripes in a round.
struct Round {
  /// For each rank, what it has in this rank's stripe.
  std::vector<Portion> served;
  /// From the first of those bytes to the last, in the file.
  Range stretch;
  /// The pieces are so few that a request for each costs less than one for the stretch.
  bool sparse = true;
  /// For each rank, this rank's visible bytes in its stripe.
  std::vector<Range> own;
};

/// Knows every rank's view, so that only data has to travel, and no offsets.
class Stripes {
 public:
  /// Collective. Ends the gang unless all ranks are to `use` one file in the same way.
  Stripes(const Group& group, const Layout& own, std::string_view use, const std::string& path);

  /// Collective. Calls `play` for each round that the ranks' visible bytes need, and returns once all ranks
  /// have played the last. Stripes that no rank touches cost nothing.
  void for_each_round(Range visible, const std::function<void(const Round&)>& play) const;

 private:
  void require_one_file(std::string_view use, const std::string& path) const;
  void disagree(Rank other, const std::string& how) const;

  Group group_;
  std::uint64_t id_;  ///< The number of the collective call that made it.
  std::vector<Layout> layouts_;
};

}  // namespace shoal::collective_io
