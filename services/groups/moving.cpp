// The collectives that only move bytes. None needs memory of its own.
#include <algorithm>

#include "groups/algorithms.hpp"

namespace shoal::groups {
namespace {

/// From here on, time goes into bytes and no longer into hops.
constexpr std::uint64_t bulk_bytes = 64 * kib;
constexpr std::uint64_t relay_chunk_bytes = 256 * kib;
constexpr std::uint64_t relay_chunks_ahead = 4;
/// With more ranks than this, a small all-gather goes through one rank rather than between all pairs.
constexpr Rank max_pairwise_ranks = 8;

enum class Shape { star, binomial, chain };

/// In a tree of `count` nodes whose root is node 0.
Rank parent_in(Shape shape, Rank node) {
  return shape == Shape::star ? 0 : shape == Shape::chain ? node - 1 : node & (node - 1);
}

/// The child with the most descendants comes first.
void for_children(Shape shape, Rank node, Rank count, auto visit) {
  if (shape == Shape::binomial) {
    for (Rank step = (node == 0 ? std::bit_ceil(count) : node & -node) / 2; step > 0; step /= 2) {
      if (node + step < count) visit(node + step);
    }
  } else if (shape == Shape::chain) {
    if (node + 1 < count) visit(node + 1);
  } else if (node == 0) {
    for (Rank child = 1; child < count; ++child) visit(child);
  }
}

/// This rank's place in a broadcast: one tree over a leader on each worker, and then one within each worker.
class BroadcastTree {
 public:
  BroadcastTree(const Team& team, Rank root, bool bulk)
      : team_(team),
        root_(root),
        // A chain sends each byte once from each worker. In a star, neighbors all copy from the leader at
        // once.
        across_(bulk ? Shape::chain : Shape::binomial),
        within_(bulk ? Shape::star : Shape::binomial),
        neighbors_(team.places[team.place_of[team.rank]]),
        place_((team.place_of[team.rank] + places() - team.place_of[root]) % places()),
        leader_index_(index_of(leader(place_))),
        node_((index_of(team.rank) + neighbors() - leader_index_) % neighbors()) {}

  [[nodiscard]] Rank parent() const {
    return node_ == 0 ? leader(parent_in(across_, place_)) : neighbor(parent_in(within_, node_));
  }

  void for_each_child(auto visit) const {
    if (node_ == 0) for_children(across_, place_, places(), [&](Rank place) { visit(leader(place)); });
    for_children(within_, node_, neighbors(), [&](Rank node) { visit(neighbor(node)); });
  }

 private:
  [[nodiscard]] Rank places() const { return static_cast<Rank>(team_.places.size()); }
  [[nodiscard]] Rank neighbors() const { return static_cast<Rank>(neighbors_.size()); }
  [[nodiscard]] Rank index_of(Rank rank) const {
    return static_cast<Rank>(std::ranges::lower_bound(neighbors_, rank) - neighbors_.begin());
  }
  [[nodiscard]] Rank leader(Rank place) const {
    return place == 0 ? root_ : team_.places[(place + team_.place_of[root_]) % places()].front();
  }
  [[nodiscard]] Rank neighbor(Rank node) const { return neighbors_[(node + leader_index_) % neighbors()]; }

  const Team& team_;
  Rank root_;
  Shape across_;
  Shape within_;
  const std::vector<Rank>& neighbors_;
  // These count from the root's worker, and from the worker's leader.
  Rank place_;
  Rank leader_index_;
  Rank node_;
};

/// Each rank starts with another, so that they do not all turn to the same one.
void for_others(const Team& team, auto visit) {
  for (Rank other = team.rank + 1; other < team.size(); ++other) visit(other);
  for (Rank other = 0; other < team.rank; ++other) visit(other);
}

}  // namespace

void broadcast(Schedule& plan, const Region& data, Rank root) {
  const auto& team = plan.team();
  const bool bulk = data.bytes >= bulk_bytes;
  const BroadcastTree tree(team, root, bulk);
  // A rank that passes the data on starts before it has all of it.
  const bool relayed = bulk && team.places.size() > 1 && team.size() > 2;
  const auto chunks = relayed ? divide_up(data.bytes, relay_chunk_bytes) : 1;
  const auto chunk = [&](std::uint64_t index) {
    const auto offset = index * relay_chunk_bytes;
    return relayed ? data.part(offset, std::min(relay_chunk_bytes, data.bytes - offset)) : data;
  };

  const auto first = plan.transfers();
  if (team.rank != root) {
    for (std::uint64_t index = 0; index < chunks; ++index) plan.receive(tree.parent(), chunk(index));
  }
  auto oldest_send = plan.transfers();
  for (std::uint64_t index = 0; index < chunks; ++index) {
    if (team.rank != root) plan.await(first + index);
    tree.for_each_child([&](Rank child) {
      if (index >= relay_chunks_ahead) plan.await(oldest_send++);
      plan.send(child, chunk(index));
    });
  }
}

void broadcast_within(Schedule& plan, const Region& data, RankRange ranks) {
  const auto node = plan.team().rank - ranks.first;
  if (node != 0) plan.await(plan.receive(ranks.first + parent_in(Shape::binomial, node), data));
  for_children(Shape::binomial, node, ranks.count, [&](Rank child) { plan.send(ranks.first + child, data); });
}

void gather_at_root(Schedule& plan, const Region& in, const Parts& out) {
  for_others(plan.team(), [&](Rank other) { plan.receive(other, out[other]); });
  plan.copy({in.base}, out[plan.team().rank]);
}

void scatter_from_root(Schedule& plan, const Parts& in, const Region& out) {
  for_others(plan.team(), [&](Rank other) { plan.send(other, in[other]); });
  plan.copy({in[plan.team().rank].base}, out);
}

void all_gather(Schedule& plan, const Region& in, const Parts& out) {
  const auto& team = plan.team();
  if (team.size() > max_pairwise_ranks && out.whole().bytes < bulk_bytes) {
    team.rank == 0 ? gather_at_root(plan, in, out) : void(plan.send(0, in));
    plan.await_all();
    return broadcast(plan, out.whole(), 0);
  }

  // A part crosses to each other worker once, to an agent who hands it to its neighbors.
  const auto own_place = team.place_of[team.rank];
  const auto agent = [&](Rank source, std::uint32_t place) {
    return place == team.place_of[source] ? source : team.places[place][source % team.places[place].size()];
  };
  const auto is_direct = [&](Rank source, Rank target) {
    const auto via = agent(source, team.place_of[target]);
    return via == source || via == target;
  };
  for_others(team, [&](Rank other) {
    if (is_direct(team.rank, other)) plan.send(other, in);
  });
  auto arrival = plan.transfers();
  for (const auto source : team.everyone) {
    if (source != team.rank && is_direct(source, team.rank)) plan.receive(source, out[source]);
  }
  for (const auto source : team.everyone) {
    if (!is_direct(source, team.rank)) plan.receive(agent(source, own_place), out[source]);
  }
  plan.copy({in.base}, out[team.rank]);
  for (const auto source : team.everyone) {
    if (source == team.rank || !is_direct(source, team.rank)) continue;
    plan.await(arrival++);
    for (const auto neighbor : team.places[own_place]) {
      if (team.place_of[source] != own_place && neighbor != team.rank) plan.send(neighbor, out[source]);
    }
  }
}

void all_to_all(Schedule& plan, const Parts& in, const Parts& out) {
  const auto rank = plan.team().rank;
  for_others(plan.team(), [&](Rank other) { plan.send(other, in[other]); });
  for_others(plan.team(), [&](Rank other) { plan.receive(other, out[other]); });
  plan.copy({in[rank].base}, out[rank]);
}

}  // namespace shoal::groups
