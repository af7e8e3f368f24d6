#include <doctest/doctest.h>

#include <limits>
#include <set>

#include "support/graphs.hpp"

namespace shoal::test {
namespace {

using Neighbours = std::multiset<std::pair<VertexId, double>>;

std::map<VertexId, Neighbours> built_lists(Rank ranks, const Edges& edges, bool directed,
                                           const std::vector<VertexId>& vertices) {
  return values_by_id<Neighbours>(ranks, [&](Group& group) {
    const Graph graph = graph_of(group, edges, {.directed = directed, .weighted = true}, vertices);
    std::vector<Neighbours> lists(graph.size());
    std::vector<VertexId> own;
    for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
      own.push_back(graph.id(vertex));
      for (std::size_t i = 0; const Vertex target : graph.targets(vertex)) {
        lists[vertex].emplace(graph.id(target), graph.weights(vertex)[i++]);
      }
    }
    const auto everyones = group.borrow_all_gather(own);
    const auto all = everyones.joined();
    CHECK(all.size() == graph.total());
    CHECK(std::ranges::adjacent_find(all, std::greater_equal()) == all.end());
    for (Vertex vertex = 0; vertex < graph.known(); ++vertex) {
      const Graph::Home home = graph.home(vertex);
      CHECK(everyones[home.rank][home.vertex] == graph.id(vertex));
      CHECK(graph.owner(graph.id(vertex)) == home.rank);
      CHECK(graph.find(graph.id(vertex)) == vertex);
    }
    CHECK(!graph.find(123'456'789));
    return std::pair(graph, lists);
  });
}

TEST_CASE("a graph has each vertex once, in order, with its edges, however far apart the ids are") {
  std::mt19937_64 random(1);
  using Limits = std::numeric_limits<VertexId>;
  for (const Rank ranks : {1, 2, 3, 7}) {
    for (const VertexId spacing : {VertexId{1}, VertexId{1} << 40}) {
      for (const int count : {0, 2, 6000}) {
        const bool directed = random() % 2 == 0;
        const Edges edges = random_edges(random, 900, count, spacing);
        const auto vertices = spacing == 1 ? std::vector<VertexId>(count / 2, 1000)
                                           : std::vector{Limits::min(), Limits::max(), VertexId{0}};
        std::map<VertexId, Neighbours> expected;
        for (const VertexId id : vertices) expected[id];
        for (const auto& [source, target, weight] : edges) {
          expected[source].emplace(target, weight);
          auto& back = expected[target];
          if (!directed && source != target) back.emplace(source, weight);
        }
        CHECK(built_lists(ranks, edges, directed, vertices) == expected);
      }
    }
  }
}

TEST_CASE("one id that needs over 32 bits, late and on one rank, changes none of the others") {
  for (const VertexId odd : {VertexId{-1}, VertexId{0xFFFFFFFF}, VertexId{1} << 32}) {
    const auto next = values_by_id<VertexId>(2, [&](Group& group) {
      GraphBuilder builder(group, {});
      builder.add_edges(Edges{{0xFFFFFFF0 + group.rank(), 5}});
      if (group.rank() == 1) builder.add_edges(Edges{{5, odd}, {odd, 0xFFFFFFF0}});
      const Graph graph = std::move(builder).build();
      std::vector<VertexId> ids(graph.size());
      for (Vertex vertex = 0; vertex < graph.size(); ++vertex)
        ids[vertex] = graph.id(graph.targets(vertex).front());
      return std::pair(graph, ids);
    });
    CHECK(next ==
          std::map<VertexId, VertexId>{{0xFFFFFFF0, 5}, {0xFFFFFFF1, 5}, {5, odd}, {odd, 0xFFFFFFF0}});
  }
}

TEST_CASE("ranks get about as many edges each, also when one of them reads all") {
  Edges edges;
  for (VertexId i = 0; i < 40'000; ++i) edges.push_back({i * i, i});
  run_ranks(4, [&](Group& group) {
    GraphBuilder builder(group, {});
    if (group.rank() == 3) builder.add_edges(edges);
    const Graph graph = std::move(builder).build();
    std::size_t count = 0;
    for (Vertex vertex = 0; vertex < graph.size(); ++vertex) count += graph.targets(vertex).size();
    CHECK(count == doctest::Approx(10'000).epsilon(0.02));
  });
}

}  // namespace
}  // namespace shoal::test
