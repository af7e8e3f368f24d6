#pragma once

#include <memory>
#include <vector>

#include "groups/engine.hpp"
#include "groups/schedule.hpp"

namespace shoal::groups {

/// Ranks that follow one another.
struct RankRange {
  Rank first = 0;
  Rank count = 0;

  [[nodiscard]] Rank end() const { return first + count; }
  [[nodiscard]] bool contains(Rank rank) const { return rank - first < count; }
};

/// What stands behind a `Group`: who is in it, and where they are. Ranks here are the group's own.
struct Team {
  struct Member {
    Rank gang_rank = 0;
    std::uint64_t worker = 0;
    Crowding crowding = Crowding::none;
  };

  Team(std::shared_ptr<Engine> its_engine, std::uint32_t its_context, std::vector<Member> its_members);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  [[nodiscard]] Rank size() const { return static_cast<Rank>(members.size()); }
  [[nodiscard]] Rank rank_of(Rank gang_rank) const;
  [[nodiscard]] Rank gang_rank(Rank member) const { return members[member].gang_rank; }
  /// Whether some ranks share a worker and others do not.
  [[nodiscard]] bool mixed() const { return places.size() > 1 && places.size() < size(); }

  std::shared_ptr<Engine> engine;
  std::uint32_t context;
  Agreement::Ledger& ledger;
  std::vector<Member> members;
  Rank rank;
  std::uint64_t declarations = 0;  ///< Of collective calls.

  std::vector<std::vector<Rank>> places;  ///< The ranks of each worker, in order.
  std::vector<std::uint32_t> place_of;
  /// The largest subtrees of the order of reduction that each lie on one worker. They cover all ranks, in
  /// order.
  std::vector<RankRange> branches;
  RankRange own_branch;
  std::vector<Rank> everyone;
  std::vector<Rank> branch_leaders;  ///< The first rank of each branch.

  /// For blocking calls, which so reuse its memory.
  Schedule schedule{*this};
};

/// Where the order of reduction parts the ranks from `first` to `last`: the first rank of the right subtree.
inline Rank fork_between(Rank first, Rank last) {
  const auto low_bits = std::bit_width(first ^ last) - 1;
  return last >> low_bits << low_bits;
}

}  // namespace shoal::groups
