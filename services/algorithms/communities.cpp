#include <algorithm>

#include "algorithms/graph_algorithms.hpp"
#include "shoal/supersteps.hpp"

namespace shoal::algorithms {
namespace {

/// The least of the most frequent.
VertexId commonest(std::span<VertexId> labels) {
  std::ranges::sort(labels);
  std::span<VertexId> longest;
  for (auto begin = labels.begin(), end = begin; begin != labels.end(); begin = end) {
    while (end != labels.end() && *end == *begin) ++end;
    if (end - begin > std::ssize(longest)) longest = {begin, end};
  }
  return longest.front();
}

}  // namespace

std::vector<VertexId> communities(const Group& group, const Graph& graph, std::uint64_t iterations,
                                  Checkpoints& checkpoints) {
  std::vector<VertexId> labels(graph.size());
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) labels[vertex] = graph.id(vertex);
  checkpoints.keep(labels);

  Supersteps<VertexId> steps(group, graph, &checkpoints);
  auto changes = steps.aggregator<Sum<std::uint64_t>>();
  while (steps.next()) {
    const bool last = steps.number() == iterations || (steps.number() > 1 && changes.value() == 0);
    for (const Vertex vertex : steps.active()) {
      if (const auto heard = steps.messages(vertex); !heard.empty()) {
        const VertexId label = commonest(heard);
        changes.add(std::exchange(labels[vertex], label) != label ? 1 : 0);
      }
      if (!last) steps.send(graph.targets(vertex), labels[vertex]);
      steps.vote_to_halt(vertex);
    }
  }
  return labels;
}

}  // namespace shoal::algorithms
