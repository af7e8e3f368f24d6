#include <bit>

#include "algorithms/graph_algorithms.hpp"
#include "shoal/supersteps.hpp"

namespace shoal::algorithms {
namespace {

/// Counts labels in a hash table that is just large enough, which is several times quicker than sorting them.
class Ballot {
 public:
  /// The least of the most frequent.
  VertexId winner(std::span<const VertexId> labels) {
    const std::size_t size = std::bit_ceil(2 * labels.size());
    counts_.assign(size, {});
    Count best;
    for (const VertexId label : labels) {
      std::size_t at = static_cast<std::uint64_t>(label) * 0x9E3779B97F4A7C15 >> std::countl_zero(size - 1);
      while (counts_[at].votes != 0 && counts_[at].label != label) at = (at + 1) & (size - 1);
      const Count count = counts_[at] = {label, counts_[at].votes + 1};
      if (count.votes > best.votes || (count.votes == best.votes && label < best.label)) best = count;
    }
    return best.label;
  }

 private:
  struct Count {
    VertexId label = 0;
    std::uint64_t votes = 0;
  };

  std::vector<Count> counts_;
};

}  // namespace

std::vector<VertexId> communities(const Group& group, const Graph& graph, std::uint64_t iterations,
                                  Checkpoints& checkpoints) {
  std::vector<VertexId> labels(graph.size());
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) labels[vertex] = graph.id(vertex);
  checkpoints.keep(labels);

  Supersteps<VertexId> steps(group, graph, &checkpoints);
  auto changes = steps.aggregator<Sum<std::uint64_t>>();
  Ballot ballot;
  while (steps.next()) {
    const bool last = steps.number() == iterations || (steps.number() > 1 && changes.value() == 0);
    for (const Vertex vertex : steps.active()) {
      if (const auto heard = steps.messages(vertex); !heard.empty()) {
        const VertexId label = ballot.winner(heard);
        changes.add(std::exchange(labels[vertex], label) != label ? 1 : 0);
      }
      if (!last) steps.send_to_targets(vertex, labels[vertex]);
      steps.vote_to_halt(vertex);
    }
  }
  return labels;
}

}  // namespace shoal::algorithms
