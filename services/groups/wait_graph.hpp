#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "groups/message.hpp"

namespace shoal::groups {

/// What blocked ranks have reported about whom they wait for. It allocates nothing until it describes a
/// deadlock.
///
/// A blocked rank sends nothing until it hears from a rank that it awaits. So if some ranks await only each
/// other, and each has heard all that those had sent to it, none can be the first to move again. That holds
/// whenever each made its report, so no slowness can look like a deadlock.
class WaitGraph {
 public:
  /// A rank's dealings with another, in frames that can move a call.
  struct Tally {
    std::uint64_t sent;
    std::uint64_t heard;  ///< Or `not_awaited`.
  };
  static constexpr std::uint64_t not_awaited = ~std::uint64_t{0};

  WaitGraph(Rank rank, Rank size);

  /// Takes a rank's report, and returns the place for its tally with each rank, which is to be filled in.
  std::span<Tally> note(Rank rank, const Header& report);
  void forget_reports();

  /// Follows the waits from this rank on. Returns true for a deadlock, and otherwise leaves `unheard` with
  /// the ranks whose reports would tell more. Waits that lead to a lower rank are left to that one.
  bool search();
  [[nodiscard]] std::span<const Rank> unheard() const { return unheard_; }
  /// Of the deadlock that `search` has found.
  [[nodiscard]] std::string describe_deadlock() const;

 private:
  [[nodiscard]] std::span<Tally> tallies_of(Rank rank) const { return {&tallies_[rank * size_], size_}; }

  Rank rank_;
  std::size_t size_;
  /// Only addresses, until reports arrive.
  std::unique_ptr<Tally[]> tallies_;  // NOLINT(modernize-avoid-c-arrays)
  std::vector<Header> reports_;
  std::vector<bool> reported_;
  std::vector<bool> reached_;
  std::vector<Rank> involved_;
  std::vector<Rank> unheard_;
};

}  // namespace shoal::groups
