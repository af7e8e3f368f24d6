// Reductions of large arrays. Rank `s` owns slice `s`, and the slices are done a chunk a round, so that
// memory is bounded and stays in the cache. Within each branch, one agent reduces a slice for all, and is
// alone in using the network for it.
#include <algorithm>

#include "groups/algorithms.hpp"

namespace shoal::groups {
namespace {

class SlicedReduction {
 public:
  SlicedReduction(Schedule& plan, const Reducing& arrays, Counts counts = {})
      : plan_(plan),
        team_(plan.team()),
        branch_(team_.own_branch),
        slices_(Region::of(arrays.in, arrays.bytes), arrays.element_bytes, team_.size(), counts) {
    std::uint64_t slots = 1 + team_.branches.size();
    for (const auto slice : team_.everyone) {
      longest_bytes_ = std::max(longest_bytes_, slices_.bytes(slice));
      if (agent(slice, branch_) == team_.rank) slots += branch_.count;
    }
    const auto wanted = std::clamp(mib / team_.size(), 8 * kib, 256 * kib);
    chunk_bytes_ = std::min(longest_bytes_, round_up(wanted, arrays.element_bytes));
    scratch_ = plan.scratch(slots * chunk_bytes_);
  }

  /// There is at least one round, so that ranks that disagree on a size find out.
  void for_each_round(auto round) {
    do {
      next_slot_ = scratch_;
      round();
      for (const auto send : std::exchange(from_scratch_, {})) plan_.await(send);
      offset_ += chunk_bytes_;
    } while (offset_ < longest_bytes_);
  }

  /// This round's chunk of a slice, in an array that is cut like the input.
  [[nodiscard]] Region chunk(const char* array, Rank slice) const {
    const auto offset = std::min(offset_, slices_.bytes(slice));
    return Region::of(array + slices_.offset(slice) + offset,
                      std::min(chunk_bytes_, slices_.bytes(slice) - offset));
  }
  [[nodiscard]] std::uint64_t offset_in_own_slice() const {
    return std::min(offset_, slices_.bytes(team_.rank));
  }

  char* take_slot() { return std::exchange(next_slot_, next_slot_ + chunk_bytes_); }
  void send_from_scratch(Rank to, const Region& data) { from_scratch_.push_back(plan_.send(to, data)); }

  /// Leaves the result for this rank's own chunk in `out`.
  void reduce(char* out) {
    const auto* in = slices_.whole().base;
    for (const auto slice : team_.everyone) {
      if (agent(slice, branch_) != team_.rank) plan_.send(agent(slice, branch_), chunk(in, slice));
    }
    // Every receive is posted before the first wait, or two agents could wait for each other's release.
    std::vector<Leaf> leaves;
    for (const auto slice : team_.everyone) {
      if (agent(slice, branch_) != team_.rank) continue;
      for (auto member = branch_.first; member < branch_.end(); ++member)
        leaves.push_back(leaf(member, member, chunk(in, slice)));
    }
    const auto own_bytes = chunk(in, team_.rank).bytes;
    std::vector<Leaf> branches;
    branches.reserve(team_.branches.size());
    for (const auto branch : team_.branches)
      branches.push_back(leaf(branch.first, agent(team_.rank, branch), Region::of(nullptr, own_bytes)));

    std::span<const Leaf> members(leaves);
    for (const auto slice : team_.everyone) {
      if (agent(slice, branch_) != team_.rank) continue;
      const auto bytes = chunk(in, slice).bytes;
      const auto total =
          fold(members.first(branch_.count), bytes, branches.size() == 1 ? out : members[0].slot);
      members = members.subspan(branch_.count);
      if (slice == team_.rank) {
        std::ranges::find(branches, branch_.first, &Leaf::first)->value = total;
      } else {
        send_from_scratch(slice, Region::of(total.address, bytes));
      }
    }
    plan_.copy(fold(branches, own_bytes, out), Region::of(out, own_bytes));
  }

  /// Gives every rank each owner's chunk of `out`, by the way that the inputs came.
  void spread(char* out) {
    for (const auto branch : team_.branches) {
      if (branch.first != branch_.first) plan_.send(agent(team_.rank, branch), chunk(out, team_.rank));
    }
    auto arrival = plan_.transfers();
    for (const auto slice : team_.everyone) {
      if (agent(slice, branch_) == team_.rank && slice != team_.rank) plan_.receive(slice, chunk(out, slice));
    }
    for (const auto slice : team_.everyone) {
      if (agent(slice, branch_) != team_.rank) plan_.receive(agent(slice, branch_), chunk(out, slice));
    }
    for (const auto slice : team_.everyone) {
      if (agent(slice, branch_) != team_.rank || branch_.count == 1) continue;
      if (slice != team_.rank) plan_.await(arrival++);
      for (auto member = branch_.first; member < branch_.end(); ++member) {
        if (member != team_.rank) plan_.send(member, chunk(out, slice));
      }
    }
  }

  /// Both of those on one worker. A chunk that is reduced in place, in a pool, gets its result written over
  /// it by its owner, who has just read it. That saves a message, and half of the trips between caches.
  void reduce_among_neighbors(char* out) {
    const auto* in = slices_.whole().base;
    std::vector<Rank> to_receive;
    for (const auto owner : team_.everyone) {
      if (owner == team_.rank) continue;
      if (in != out) plan_.send(owner, chunk(in, owner));
      if (in != out || !plan_.send_for_result(owner, chunk(in, owner))) to_receive.push_back(owner);
    }
    std::vector<Leaf> leaves;
    leaves.reserve(team_.size());
    for (const auto member : team_.everyone) leaves.push_back(leaf(member, member, chunk(in, team_.rank)));
    const auto result = chunk(out, team_.rank);
    for (const auto owner : to_receive) plan_.receive(owner, chunk(out, owner));
    plan_.copy(fold(leaves, result.bytes, result.base), result);
    for (const auto& member : leaves) {
      if (member.first != team_.rank) plan_.answer(member.value, result);
    }
  }

 private:
  /// The value of a subtree that starts at rank `first`, and scratch memory that belongs to it.
  struct Leaf {
    Rank first;
    Schedule::Operand value;
    char* slot;
  };

  static Rank agent(Rank slice, RankRange branch) {
    return branch.contains(slice) ? slice : branch.first + slice % branch.count;
  }

  Leaf leaf(Rank first, Rank holder, const Region& own) {
    char* slot = take_slot();
    return {first,
            holder == team_.rank ? Schedule::Operand{own.base}
                                 : plan_.borrow(holder, Region::of(slot, own.bytes)),
            slot};
  }

  /// The result is in `out`, unless there is only one leaf.
  Schedule::Operand fold(std::span<const Leaf> leaves, std::uint64_t bytes, char* out) {
    if (leaves.size() == 1) return leaves.front().value;
    const auto fork = fork_between(leaves.front().first, leaves.back().first);
    const auto middle = std::ranges::lower_bound(leaves, fork, {}, &Leaf::first);
    const auto left = fold({leaves.begin(), middle}, bytes, leaves.front().slot);
    const auto right = fold({middle, leaves.end()}, bytes, middle->slot);
    plan_.combine(left, right, out, bytes);
    return {out};
  }

  Schedule& plan_;
  const Team& team_;
  RankRange branch_;
  Parts slices_;
  std::uint64_t longest_bytes_ = 0;
  std::uint64_t chunk_bytes_ = 0;
  char* scratch_ = nullptr;

  std::uint64_t offset_ = 0;  ///< Of this round's chunks in their slices.
  char* next_slot_ = nullptr;
  std::vector<Schedule::TransferId> from_scratch_;
};

}  // namespace

void reduce_by_slices(Schedule& plan, const Reducing& arrays, Rank root) {
  const auto& team = plan.team();
  SlicedReduction reduction(plan, arrays);
  reduction.for_each_round([&] {
    if (team.rank != root) {
      char* result = reduction.take_slot();
      reduction.reduce(result);
      return reduction.send_from_scratch(root,
                                         Region::of(result, reduction.chunk(arrays.in, team.rank).bytes));
    }
    reduction.reduce(reduction.chunk(arrays.out, root).base);
    for (const auto owner : team.everyone) {
      if (owner != root) plan.receive(owner, reduction.chunk(arrays.out, owner));
    }
  });
}

void all_reduce_by_slices(Schedule& plan, const Reducing& arrays) {
  SlicedReduction reduction(plan, arrays);
  reduction.for_each_round([&] {
    if (plan.team().places.size() == 1) return reduction.reduce_among_neighbors(arrays.out);
    reduction.reduce(reduction.chunk(arrays.out, plan.team().rank).base);
    reduction.spread(arrays.out);
  });
}

void reduce_scatter(Schedule& plan, const Reducing& arrays, Counts counts) {
  SlicedReduction reduction(plan, arrays, counts);
  reduction.for_each_round([&] { reduction.reduce(arrays.out + reduction.offset_in_own_slice()); });
}

}  // namespace shoal::groups
