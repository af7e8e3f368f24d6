#include <cmath>

#include "algorithms/graph_algorithms.hpp"
#include "shoal/supersteps.hpp"

namespace shoal::algorithms {

std::vector<double> page_ranks(const Group& group, const Graph& graph, const PageRankSettings& settings,
                               Checkpoints& checkpoints) {
  if (graph.total() == 0) return {};
  const double even_share = 1 / static_cast<double>(graph.total());
  const double damping = settings.damping;
  std::vector<double> ranks(graph.size(), even_share);
  checkpoints.keep(ranks);

  Supersteps<double, Sum<double>> steps(group, graph, &checkpoints);
  auto stranded = steps.aggregator<Sum<double>>();  // The rank of vertices that no edge leaves.
  auto change = steps.aggregator<Sum<double>>();
  while (steps.next()) {
    const bool first = steps.number() == 0;
    const bool last = settings.iterations ? steps.number() == *settings.iterations
                                          : steps.number() > 1 && change.value() < settings.tolerance;
    const double base = (1 - damping + damping * stranded.value()) * even_share;
    for (const Vertex vertex : steps.active()) {
      const double rank = first ? even_share : base + damping * steps.message(vertex);
      change.add(std::abs(rank - std::exchange(ranks[vertex], rank)));
      if (const auto targets = graph.targets(vertex); last) {
        steps.vote_to_halt(vertex);
      } else if (targets.empty()) {
        stranded.add(rank);
      } else {
        steps.send(targets, rank / static_cast<double>(targets.size()));
      }
    }
  }
  return ranks;
}

}  // namespace shoal::algorithms
