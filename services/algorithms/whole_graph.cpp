#include "algorithms/whole_graph.hpp"

namespace shoal::algorithms {

WholeGraph::WholeGraph(const Group& group, const Graph& graph, bool weighted)
    : shares_(group.size()), firsts_(group.size()) {
  const std::uint64_t share = graph.size();
  group.all_gather(one(share), shares_);
  std::exclusive_scan(shares_.begin(), shares_.end(), firsts_.begin(), Vertex{0});

  // A 0 before all degrees makes their running sums the starts.
  const std::size_t first = group.rank() == 0 ? 1 : 0;
  auto degrees = large_vector<std::uint64_t>(first + graph.size());
  auto numbers = large_vector<Vertex>(graph.edges());
  auto lengths = large_vector<double>(weighted ? graph.edges() : 0);
  std::size_t edge = 0;
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    degrees[first + vertex] = graph.targets(vertex).size();
    for (std::size_t i = 0; const Vertex target : graph.targets(vertex)) {
      if (weighted) lengths[edge] = graph.weights(vertex)[i++];
      const Graph::Home home = graph.home(target);
      numbers[edge++] = firsts_[home.rank] + home.vertex;
    }
  }
  starts_ = gathered(group, degrees);
  targets_ = gathered(group, numbers);
  weights_ = gathered(group, lengths);
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  if (starts_.empty()) starts_.push_back(0);
}

}  // namespace shoal::algorithms
