#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "shoal/checkpoints.hpp"
#include "shoal/graph.hpp"
#include "shoal/group.hpp"

/// The six algorithms of LDBC Graphalytics, on the SDK's headers alone. Each is collective, and gives a value
/// for each of the rank's own vertices.
namespace shoal::algorithms {

inline constexpr std::int64_t unreachable_depth = std::numeric_limits<std::int64_t>::max();

struct PathSettings {
  VertexId source = 0;
  /// Where paths cross ranks at nearly every edge, rank 0 takes over the whole graph if it fits in this.
  std::uint64_t memory_bytes = 0;
};

std::vector<std::int64_t> depths(const Group& group, const Graph& graph, PathSettings settings,
                                 Checkpoints& checkpoints);

/// The graph is weighted, and no weight is negative.
std::vector<double> distances(const Group& group, const Graph& graph, PathSettings settings,
                              Checkpoints& checkpoints);

struct PageRankSettings {
  double damping = 0.85;
  /// If not set, it runs until one changes the ranks by less than `tolerance` in all.
  std::optional<std::uint64_t> iterations;
  double tolerance = 1e-10;
};

std::vector<double> page_ranks(const Group& group, const Graph& graph, const PageRankSettings& settings,
                               Checkpoints& checkpoints);

/// The least id in each vertex's weakly connected component.
std::vector<VertexId> components(const Group& group, const Graph& graph);

/// Label propagation. The graph has each edge in both directions.
std::vector<VertexId> communities(const Group& group, const Graph& graph, std::uint64_t iterations,
                                  Checkpoints& checkpoints);

/// Local clustering coefficients, of the edges that are added on all ranks.
class Clustering {
 public:
  Clustering(const Group& group, bool directed);

  void add_edges(std::span<const Edge> edges);
  void add_vertices(std::span<const VertexId> ids) { builder_.add_vertices(ids); }

  struct Result {
    Graph graph;
    std::vector<double> coefficients;
  };
  Result finish() &&;

 private:
  Group group_;
  bool directed_;
  GraphBuilder builder_;
  std::vector<Edge> both_ways_;
};

}  // namespace shoal::algorithms
