#pragma once

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>
#include <random>
#include <vector>

#include "shoal/graph.hpp"
#include "shoal/run_ranks.hpp"

namespace shoal::test {

using Edges = std::vector<Edge>;

/// A rank's contiguous share.
template <class Value>
std::span<const Value> share_of(const std::vector<Value>& all, const Group& group) {
  const auto bound = [&](std::size_t rank) { return all.data() + all.size() * rank / group.size(); };
  return {bound(group.rank()), bound(group.rank() + 1)};
}

inline Graph graph_of(const Group& group, const Edges& edges, GraphKind kind = {},
                      const std::vector<VertexId>& vertices = {}) {
  GraphBuilder builder(group, kind);
  builder.add_edges(share_of(edges, group));
  builder.add_vertices(share_of(vertices, group));
  return std::move(builder).build();
}

/// With loops, repeats and a hub. The ids are `spacing` apart, and half are negative.
inline Edges random_edges(std::mt19937_64& random, int vertices, int count, VertexId spacing = 1) {
  const auto any = [&] { return (static_cast<VertexId>(random() % vertices) - vertices / 2) * spacing; };
  Edges edges;
  while (std::ssize(edges) < count) {
    edges.push_back({any(), random() % 8 == 0 ? 0 : any(), static_cast<double>(random() % 64) / 8});
  }
  return edges;
}

/// From vertex 0 through all others, in no order.
inline Edges shuffled_path(std::mt19937_64& random, int vertices) {
  std::vector<VertexId> ids(vertices);
  std::iota(ids.begin(), ids.end(), 0);
  std::shuffle(ids.begin() + 1, ids.end(), random);
  Edges edges;
  for (int i = 1; i < vertices; ++i) edges.push_back({ids[i - 1], ids[i]});
  return edges;
}

/// Runs `body(group)` on each rank. It returns a graph, and a value for each of its own vertices.
template <class Value, class Body>
std::map<VertexId, Value> values_by_id(Rank ranks, Body body, const RankOptions& options = {}) {
  std::map<VertexId, Value> all;
  std::mutex mutex;
  run_ranks(
      ranks,
      [&](Group& group) {
        const auto [graph, values] = body(group);
        const std::scoped_lock lock(mutex);
        for (Vertex vertex = 0; vertex < graph.size(); ++vertex)
          all.emplace(graph.id(vertex), values.at(vertex));
      },
      options);
  return all;
}

}  // namespace shoal::test
