// Reductions that walk the order of reduction from its leaves to its root.
#include <algorithm>

#include "groups/algorithms.hpp"

namespace shoal::groups {
namespace {

using Ranks = std::span<const Rank>;

constexpr std::uint64_t scan_chunk_bytes = 256 * kib;

/// The two subtrees that meet at a node above this rank.
struct Fork {
  Ranks own;
  Ranks other;
  bool own_is_left;
  bool top;
};

/// Visits the nodes above `rank`, lowest first. Each of `ranks` stands for a subtree that starts with it.
void climb(Ranks ranks, Rank rank, auto&& visit, bool top = true) {
  if (ranks.size() == 1) return;
  const auto fork = fork_between(ranks.front(), ranks.back());
  const Ranks left(ranks.begin(), std::ranges::lower_bound(ranks, fork));
  const auto right = ranks.subspan(left.size());
  const auto node = rank < fork ? Fork{left, right, true, top} : Fork{right, left, false, top};
  climb(node.own, rank, visit, false);
  visit(node);
}

// Every rank of one subtree has its total. These two give it to every rank of the other, which may be larger.
void send_across(Schedule& plan, const Fork& fork, const Region& total) {
  const std::size_t own = std::ranges::lower_bound(fork.own, plan.team().rank) - fork.own.begin();
  for (auto index = own; index < fork.other.size(); index += fork.own.size())
    plan.send(fork.other[index], total);
}
void receive_across(Schedule& plan, const Fork& fork, const Region& into) {
  const std::size_t own = std::ranges::lower_bound(fork.own, plan.team().rank) - fork.own.begin();
  plan.receive(fork.other[own < fork.other.size() ? own : own % fork.other.size()], into);
}

void combine_at(Schedule& plan, const Fork& fork, const char* own, const Region& other, char* out) {
  plan.combine({fork.own_is_left ? own : other.base}, {fork.own_is_left ? other.base : own}, out,
               other.bytes);
}

/// Returns where the root has the result: in `in`, or in `sum`.
const char* gather_up(Schedule& plan, Ranks ranks, Rank root, const char* in, const Region& arriving,
                      char* sum) {
  const auto rank = plan.team().rank;
  const auto holder = [&](Ranks subtree) {
    return root >= subtree.front() && root <= subtree.back() ? root : subtree.front();
  };
  climb(ranks, rank, [&](const Fork& fork) {
    if (holder(fork.own) != rank) return;
    const auto other = holder(fork.other);
    if (rank != root && (other == root || !fork.own_is_left))
      return plan.await(plan.send(other, Region::of(in, arriving.bytes)));
    plan.await(plan.receive(other, arriving));
    combine_at(plan, fork, std::exchange(in, sum), arriving, sum);
  });
  return in;
}

}  // namespace

void reduce_by_tree(Schedule& plan, const Reducing& arrays, Rank root) {
  const auto& team = plan.team();
  char* scratch = plan.scratch(2 * arrays.bytes);
  const auto* result = gather_up(plan, team.everyone, root, arrays.in, Region::of(scratch, arrays.bytes),
                                 team.rank == root ? arrays.out : scratch + arrays.bytes);
  if (team.rank == root) plan.copy({result}, Region::of(arrays.out, arrays.bytes));
}

void all_reduce_by_doubling(Schedule& plan, const Reducing& arrays) {
  const auto& team = plan.team();
  const auto arriving = Region::of(plan.scratch(arrays.bytes), arrays.bytes);
  // Where ranks share workers, only one of each branch uses the network. Where they queue for cores, the
  // number of messages counts, and not that of rounds.
  const bool by_branch = team.mixed() || team.members.front().crowding == Crowding::heavy;
  const auto branch = by_branch ? team.own_branch : RankRange{team.rank, 1};
  const auto* total = gather_up(plan, Ranks(team.everyone).subspan(branch.first, branch.count), branch.first,
                                arrays.in, arriving, arrays.out);
  if (team.rank == branch.first) {
    climb(by_branch ? team.branch_leaders : team.everyone, team.rank, [&](const Fork& fork) {
      send_across(plan, fork, Region::of(total, arrays.bytes));
      receive_across(plan, fork, arriving);
      plan.await_all();
      combine_at(plan, fork, std::exchange(total, arrays.out), arriving, arrays.out);
    });
    plan.copy({total}, Region::of(arrays.out, arrays.bytes));
  }
  broadcast_within(plan, Region::of(arrays.out, arrays.bytes), branch);
}

void scan_by_doubling(Schedule& plan, const Reducing& arrays, bool inclusive) {
  const auto& team = plan.team();
  const auto chunk_bytes = std::min(arrays.bytes, round_up(scan_chunk_bytes, arrays.element_bytes));
  char* scratch = plan.scratch(2 * chunk_bytes);
  std::uint64_t offset = 0;
  do {
    const auto arriving = Region::of(scratch, std::min(chunk_bytes, arrays.bytes - offset));
    char* out = arrays.out + offset;
    const char* total = arrays.in + offset;
    const char* prefix = inclusive ? total : nullptr;
    climb(team.everyone, team.rank, [&](const Fork& fork) {
      // Nothing lies above the top, so no total is needed there.
      if (fork.own_is_left || !fork.top) send_across(plan, fork, Region::of(total, arriving.bytes));
      if (!fork.own_is_left || !fork.top) receive_across(plan, fork, arriving);
      plan.await_all();
      if (!fork.top)
        combine_at(plan, fork, std::exchange(total, scratch + chunk_bytes), arriving, scratch + chunk_bytes);
      if (fork.own_is_left) return;
      prefix != nullptr ? combine_at(plan, fork, prefix, arriving, out)
                        : plan.copy({scratch}, Region::of(out, arriving.bytes));
      prefix = out;
    });
    if (prefix != nullptr) plan.copy({prefix}, Region::of(out, arriving.bytes));
    offset += arriving.bytes;
  } while (offset < arrays.bytes);
}

}  // namespace shoal::groups
