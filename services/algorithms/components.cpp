// Passing labels along edges would take as many steps as the longest path has edges. Instead each rank joins
// what its own edges connect, and then trees are hooked together across ranks and flattened by pointer
// jumping. Any two rounds halve the number of trees in a component.

#include <algorithm>
#include <numeric>

#include "algorithms/graph_algorithms.hpp"
#include "algorithms/look_up.hpp"

namespace shoal::algorithms {
namespace {

/// Says that two trees belong together. Ids lie in pairs, with the greater first.
using Joins = std::vector<VertexId>;

/// For each known vertex, the least id that this rank's edges connect it with.
std::vector<VertexId> join_locally(const Graph& graph) {
  std::vector<Vertex> parents(graph.known());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](Vertex vertex) {
    while (parents[vertex] != vertex) vertex = parents[vertex] = parents[parents[vertex]];
    return vertex;
  };
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    for (const Vertex target : graph.targets(vertex)) {
      const Vertex left = root_of(vertex);
      const Vertex right = root_of(target);
      if (left == right) continue;
      const bool left_is_less = graph.id(left) < graph.id(right);
      parents[left] = parents[right] = left_is_less ? left : right;
    }
  }
  std::vector<VertexId> least(graph.known());
  for (Vertex vertex = 0; vertex < graph.known(); ++vertex) least[vertex] = graph.id(root_of(vertex));
  return least;
}

/// Hooks the greater root of each join under the least that it is joined with.
void hook(const Group& group, const Graph& graph, const Joins& joins, std::vector<VertexId>& parents) {
  std::vector<Joins> outboxes(group.size());
  for (std::size_t i = 0; i < joins.size(); i += 2) {
    Joins& outbox = outboxes[graph.owner(joins[i])];
    outbox.insert(outbox.end(), {joins[i], joins[i + 1]});
  }
  const auto received = group.borrow_exchange(outboxes);
  for (Rank rank = 0; rank < group.size(); ++rank) {
    const auto part = received[rank];
    for (std::size_t i = 0; i < part.size(); i += 2) {
      VertexId& parent = parents[graph.find(part[i]).value()];
      parent = std::min(parent, part[i + 1]);
    }
  }
}

/// Makes each vertex's parent the root of its tree.
void flatten(const Group& group, const Graph& graph, std::vector<VertexId>& parents) {
  std::vector<Vertex> moving(graph.size());
  std::iota(moving.begin(), moving.end(), 0);
  std::vector<VertexId> asked;
  do {
    asked.resize(moving.size());
    std::ranges::transform(moving, asked.begin(), [&](Vertex vertex) { return parents[vertex]; });
    const auto grandparents = look_up(group, graph, asked, parents);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < moving.size(); ++i) {
      if (grandparents[i] != asked[i]) parents[moving[kept++] = moving[i]] = grandparents[i];
    }
    moving.resize(kept);
  } while (group.reduced(!moving.empty(), Reduce::max));
}

/// The same joins between the roots, less those within one tree and those that repeat the one before.
Joins between_roots(const Group& group, const Graph& graph, const Joins& joins,
                    std::span<const VertexId> parents) {
  const auto roots = look_up(group, graph, joins, parents);
  Joins left;
  for (std::size_t i = 0; i < roots.size(); i += 2) {
    const auto [less, greater] = std::minmax(roots[i], roots[i + 1]);
    const bool repeats = !left.empty() && left.back() == less && left[left.size() - 2] == greater;
    if (less != greater && !repeats) left.insert(left.end(), {greater, less});
  }
  return left;
}

}  // namespace

std::vector<VertexId> components(const Group& group, const Graph& graph) {
  std::vector<VertexId> parents = join_locally(graph);
  Joins joins;
  for (Vertex other = graph.size(); other < graph.known(); ++other) {
    joins.insert(joins.end(), {graph.id(other), parents[other]});
  }
  parents.resize(graph.size());
  for (;;) {
    flatten(group, graph, parents);
    joins = between_roots(group, graph, joins, parents);
    if (!group.reduced(!joins.empty(), Reduce::max)) return parents;
    hook(group, graph, joins, parents);
  }
}

}  // namespace shoal::algorithms
