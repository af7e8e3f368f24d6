// Each vertex reads its neighbours' labels where they lie. So a label travels once to each rank that knows
// its vertex, and not once along each edge.

#include <algorithm>
#include <bit>

#include "algorithms/graph_algorithms.hpp"
#include "algorithms/other_ranks.hpp"
#include "shoal/large_vector.hpp"

namespace shoal::algorithms {
namespace {

/// Finds the least of the most frequent labels.
class Ballot {
 public:
  /// Among the targets of one vertex, of which there are some.
  VertexId winner(std::span<const Vertex> voters, std::span<const VertexId> labels) {
    if (cast_.size() < voters.size()) cast_.resize(voters.size());
    for (std::size_t i = 0; i < voters.size(); ++i) {
      __builtin_prefetch(labels.data() + voters.data()[i + Graph::lookahead]);
      cast_[i] = labels[voters[i]];
    }
    constexpr std::size_t few = 8;
    const auto cast = std::span(cast_).first(voters.size());
    return cast.size() <= few ? by_comparing(cast) : by_hashing(cast);
  }

 private:
  struct Count {
    VertexId label = 0;
    std::int64_t votes = 0;

    /// With no branch, since labels follow no pattern.
    void take_if_ahead(Count other) {
      const bool ahead = other.votes + (other.label < label ? 1 : 0) > votes;
      label ^= (label ^ other.label) & -static_cast<VertexId>(ahead);
      votes = std::max(votes, other.votes);
    }
  };

  static VertexId by_comparing(std::span<const VertexId> cast) {
    Count best;
    for (std::size_t i = 0; i < cast.size(); ++i)
      best.take_if_ahead({cast[i], 1 + std::ranges::count(cast.first(i), cast[i])});
    return best.label;
  }

  /// A table that is just large enough is several times quicker than sorting.
  VertexId by_hashing(std::span<const VertexId> cast) {
    const std::size_t size = std::bit_ceil(2 * cast.size());
    counts_.assign(size, {});
    Count best;
    for (const VertexId label : cast) {
      std::size_t at = static_cast<std::uint64_t>(label) * 0x9E3779B97F4A7C15 >> std::countl_zero(size - 1);
      while (counts_[at].votes != 0 && counts_[at].label != label) at = (at + 1) & (size - 1);
      best.take_if_ahead(counts_[at] = {label, counts_[at].votes + 1});
    }
    return best.label;
  }

  std::vector<VertexId> cast_;
  std::vector<Count> counts_;
};

}  // namespace

std::vector<VertexId> communities(const Group& group, const Graph& graph, std::uint64_t iterations,
                                  Checkpoints& checkpoints) {
  auto labels = large_vector<VertexId>(graph.known());
  auto next = large_vector<VertexId>(graph.known());
  for (Vertex vertex = 0; vertex < graph.known(); ++vertex) labels[vertex] = graph.id(vertex);
  if (checkpoints.enabled()) {
    const std::uint64_t fingerprint = graph.fingerprint();
    checkpoints.depend_on(one(fingerprint));
    checkpoints.depend_on(labels);
  }
  checkpoints.keep(labels);

  Ballot ballot;
  for (auto done = checkpoints.resume(); done < iterations; checkpoints.reached(++done)) {
    for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
      const auto voters = graph.targets(vertex);
      next[vertex] = voters.empty() ? labels[vertex] : ballot.winner(voters, labels);
    }
    const bool settled = std::equal(next.begin(), next.begin() + graph.size(), labels.begin());
    if (group.reduced(settled, Reduce::min)) break;
    labels.swap(next);
    refresh_others(group, graph, labels);
  }
  labels.resize(graph.size());
  return labels;
}

}  // namespace shoal::algorithms
