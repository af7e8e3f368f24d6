// Passing labels along edges would take as many steps as the longest path has edges. Instead each rank joins
// what its own edges connect, and then trees are hooked together across ranks and flattened by pointer
// jumping. Any two rounds halve the number of trees in a component, and a round touches only their roots.

#include <algorithm>
#include <numeric>

#include "algorithms/graph_algorithms.hpp"
#include "algorithms/other_ranks.hpp"
#include "shoal/large_vector.hpp"

namespace shoal::algorithms {
namespace {

/// Says that two trees belong together. Addresses lie in pairs, with the greater first.
using Joins = std::vector<Address>;

/// For each known vertex, the least that this rank's edges connect it with.
std::vector<Address> join_locally(const Graph& graph) {
  auto parents = large_vector<Vertex>(graph.known());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](Vertex vertex) {
    while (parents[vertex] != vertex) vertex = parents[vertex] = parents[parents[vertex]];
    return vertex;
  };
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    for (const Vertex& target : graph.targets(vertex)) {
      __builtin_prefetch(&parents[(&target)[Graph::lookahead]]);
      const Vertex left = root_of(vertex);
      const Vertex right = root_of(target);
      if (left == right) continue;
      const bool left_is_less = graph.id(left) < graph.id(right);
      parents[left] = parents[right] = left_is_less ? left : right;
    }
  }
  auto least = large_vector<Address>(graph.known());
  for (Vertex vertex = 0; vertex < graph.known(); ++vertex)
    least[vertex] = address_of(graph, root_of(vertex));
  return least;
}

/// Hooks the greater root of each join under the least that it is joined with. Returns those of this rank.
std::vector<Vertex> hook(const Group& group, const Joins& joins, std::span<Address> parents) {
  std::vector<Joins> outboxes(group.size());
  for (std::size_t i = 0; i < joins.size(); i += 2) {
    Joins& outbox = outboxes[rank_at(joins[i])];
    outbox.insert(outbox.end(), {joins[i], joins[i + 1]});
  }
  std::vector<Vertex> hooked;
  const auto received = group.borrow_exchange(outboxes);
  for (Rank rank = 0; rank < group.size(); ++rank) {
    const auto part = received[rank];
    for (std::size_t i = 0; i < part.size(); i += 2) {
      Address& parent = parents[vertex_at(part[i])];
      if (parent == part[i]) hooked.push_back(vertex_at(part[i]));
      parent = std::min(parent, part[i + 1]);
    }
  }
  return hooked;
}

/// Makes the parent of each of these vertices the root of its tree.
void flatten(const Group& group, std::vector<Vertex> moving, std::span<Address> parents) {
  auto asked = large_vector<Address>(moving.size());
  do {
    asked.resize(moving.size());
    std::ranges::transform(moving, asked.begin(), [&](Vertex vertex) { return parents[vertex]; });
    const auto grandparents = look_up(group, asked, parents);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < moving.size(); ++i) {
      parents[moving[kept] = moving[i]] = grandparents[i];
      kept += grandparents[i] != asked[i] ? 1 : 0;
    }
    moving.resize(kept);
  } while (group.reduced(!moving.empty(), Reduce::max));
}

/// The same joins between the roots, less those within one tree and those that repeat the one before.
void move_to_roots(const Group& group, Joins& joins, std::span<const Address> parents) {
  const auto roots = look_up(group, joins, parents);
  joins.clear();
  for (std::size_t i = 0; i < roots.size(); i += 2) {
    const auto [less, greater] = std::minmax(roots[i], roots[i + 1]);
    const bool repeats = !joins.empty() && joins.back() == less && joins[joins.size() - 2] == greater;
    if (less != greater && !repeats) joins.insert(joins.end(), {greater, less});
  }
}

}  // namespace

std::vector<VertexId> components(const Group& group, const Graph& graph) {
  std::vector<Address> parents = join_locally(graph);
  Joins joins;
  for (Vertex other = graph.size(); other < graph.known(); ++other) {
    joins.insert(joins.end(), {address_of(graph, other), parents[other]});
  }
  parents.resize(graph.size());

  // The vertices that got their parents in each round.
  std::vector<std::vector<Vertex>> rounds(1);
  rounds.front() = large_vector<Vertex>(graph.size());
  std::iota(rounds.front().begin(), rounds.front().end(), 0);
  for (;; rounds.push_back(hook(group, joins, parents))) {
    flatten(group, rounds.back(), parents);
    move_to_roots(group, joins, parents);
    if (!group.reduced(!joins.empty(), Reduce::max)) break;
  }

  // A vertex's parent is a root, or was hooked in a later round, and so has its answer by now.
  auto least = large_vector<VertexId>(graph.size());
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) least[vertex] = graph.id(vertex);
  for (; !rounds.empty(); rounds.pop_back()) {
    const auto& hooked = rounds.back();
    auto asked = large_vector<Address>(hooked.size());
    std::ranges::transform(hooked, asked.begin(), [&](Vertex vertex) { return parents[vertex]; });
    for (std::size_t i = 0; const VertexId id : look_up(group, asked, least)) least[hooked[i++]] = id;
  }
  return least;
}

}  // namespace shoal::algorithms
