#include <cmath>

#include "algorithms/graph_algorithms.hpp"
#include "shoal/supersteps.hpp"

namespace shoal::algorithms {

std::vector<double> page_ranks(const Group& group, const Graph& graph, const PageRankSettings& settings,
                               Checkpoints& checkpoints) {
  if (graph.total() == 0) return {};
  const double even_share = 1 / static_cast<double>(graph.total());
  const double damping = settings.damping;
  auto ranks = large_vector(graph.size(), even_share);
  auto shares = large_vector<double>(graph.size());
  checkpoints.keep(ranks);

  Supersteps<double, Sum<double>> steps(group, graph, &checkpoints);
  auto stranded = steps.aggregator<Sum<double>>();  // The rank of vertices that no edge leaves.
  auto change = steps.aggregator<Sum<double>>();
  while (steps.next()) {
    const bool is_last = settings.iterations ? steps.number() == *settings.iterations
                                             : steps.number() > 1 && change.value() < settings.tolerance;
    const bool is_first = steps.number() == 0;
    const double base = is_first ? even_share : (1 - damping + damping * stranded.value()) * even_share;
    double changed = 0;
    double kept = 0;
    for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
      const double rank = base + damping * steps.message(vertex);
      changed += std::abs(rank - std::exchange(ranks[vertex], rank));
      const auto degree = static_cast<double>(std::ssize(graph.targets(vertex)));
      shares[vertex] = rank / std::max(degree, 1.0);
      kept += degree == 0 ? rank : 0;
    }
    if (is_last) break;
    change.add(changed);
    stranded.add(kept);
    steps.send_from_all(shares);
  }
  return ranks;
}

}  // namespace shoal::algorithms
