#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "shoal/graph.hpp"
#include "shoal/group.hpp"
#include "shoal/large_vector.hpp"

namespace shoal::algorithms {

/// Collective. Rank 0 gets all ranks' values, one rank after the other, and the others get none.
template <class Value>
std::vector<Value> gathered(const Group& group, const std::vector<Value>& own) {
  const std::uint64_t count = own.size();
  std::vector<std::uint64_t> counts(group.size());
  group.gather(one(count), counts, 0);
  auto all = large_vector<Value>(std::reduce(counts.begin(), counts.end()));
  group.gather(own, all, 0, counts);
  return all;
}

/// All ranks' edges on rank 0, and none on the others. Its vertices are numbered in the order of their ids.
class WholeGraph {
 public:
  /// Collective. A `Vertex` must be able to count the graph's.
  WholeGraph(const Group& group, const Graph& graph, bool weighted);

  /// How many vertices each rank has.
  [[nodiscard]] std::span<const std::uint64_t> shares() const { return shares_; }
  [[nodiscard]] Vertex first_of(Rank rank) const { return firsts_[rank]; }

  [[nodiscard]] Vertex size() const { return static_cast<Vertex>(starts_.size() - 1); }
  [[nodiscard]] std::span<const Vertex> targets(Vertex vertex) const {
    return {targets_.data() + starts_[vertex], targets_.data() + starts_[vertex + 1]};
  }
  [[nodiscard]] std::span<const double> weights(Vertex vertex) const {
    if (weights_.empty()) return {};
    return {weights_.data() + starts_[vertex], weights_.data() + starts_[vertex + 1]};
  }

 private:
  std::vector<std::uint64_t> shares_;
  std::vector<Vertex> firsts_;
  std::vector<std::uint64_t> starts_;
  std::vector<Vertex> targets_;
  std::vector<double> weights_;
};

}  // namespace shoal::algorithms
