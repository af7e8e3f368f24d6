#include "algorithms/graph_algorithms.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <set>

#include "support/errors.hpp"
#include "support/graphs.hpp"
#include "support/scratch.hpp"

namespace shoal::test {
namespace {

template <class Value>
using ById = std::map<VertexId, Value>;

/// The definitions, written as plainly as can be.
class Reference {
 public:
  Reference(const Edges& edges, bool directed) {
    for (const Edge& edge : edges) {
      ids_.insert({edge.source, edge.target});
      arcs_.push_back(edge);
      if (!directed && edge.source != edge.target) arcs_.push_back({edge.target, edge.source, edge.weight});
    }
  }

  template <class Value, class Step>
  ById<Value> least_reaching(ById<Value> values, Step step) const {
    for (ById<Value> before; before != values;) {
      before = values;
      for (const Edge& arc : arcs_)
        values[arc.target] = std::min(values[arc.target], step(values[arc.source], arc));
    }
    return values;
  }

  template <class Value>
  ById<Value> all(Value value) const {
    ById<Value> values;
    for (const VertexId id : ids_) values[id] = value;
    return values;
  }

  [[nodiscard]] ById<VertexId> own_ids() const {
    ById<VertexId> values;
    for (const VertexId id : ids_) values[id] = id;
    return values;
  }

  [[nodiscard]] ById<double> page_ranks(double damping, int iterations) const {
    const auto count = static_cast<double>(ids_.size());
    auto degrees = all(0.0);
    for (const Edge& arc : arcs_) ++degrees[arc.source];
    auto ranks = all(1 / count);
    while (iterations-- > 0) {
      double stranded = 0;
      for (const VertexId id : ids_) stranded += degrees[id] == 0 ? ranks[id] : 0;
      auto next = all((1 - damping) / count + damping * stranded / count);
      for (const Edge& arc : arcs_) next[arc.target] += damping * ranks[arc.source] / degrees[arc.source];
      ranks = next;
    }
    return ranks;
  }

  [[nodiscard]] ById<VertexId> communities(int iterations) const {
    auto labels = own_ids();
    while (iterations-- > 0) {
      ById<ById<int>> counts;
      for (const Edge& arc : arcs_) ++counts[arc.target][labels[arc.source]];
      for (const auto& [id, heard] : counts) {
        labels[id] =
            std::ranges::max_element(heard, {}, [](const auto& entry) { return entry.second; })->first;
      }
    }
    return labels;
  }

  [[nodiscard]] ById<double> clustering() const {
    std::set<std::pair<VertexId, VertexId>> linked;
    ById<std::set<VertexId>> neighbours;
    for (const auto& [source, target, weight] : arcs_) {
      if (source == target) continue;
      linked.emplace(source, target);
      neighbours[source].insert(target);
      neighbours[target].insert(source);
    }
    auto coefficients = all(0.0);
    for (const auto& [id, around] : neighbours) {
      std::size_t links = 0;
      for (const VertexId from : around) {
        for (const VertexId to : around) links += linked.count({from, to});
      }
      if (links != 0)
        coefficients[id] =
            static_cast<double>(links) / static_cast<double>(around.size() * (around.size() - 1));
    }
    return coefficients;
  }

 private:
  std::set<VertexId> ids_;
  Edges arcs_;
};

struct Case {
  Edges edges;
  bool directed = true;
  Rank ranks = 1;
  CheckpointPolicy policy;
  std::uint64_t memory_bytes = 0;

  /// `algorithm` takes the group, the graph and the checkpoints.
  template <class Value, class Algorithm>
  ById<Value> run(Algorithm algorithm) const {
    return values_by_id<Value>(ranks, [&](Group& group) {
      const Graph graph = graph_of(group, edges, {.directed = directed, .weighted = true});
      Checkpoints checkpoints(group, "test", policy);
      return std::pair(graph, algorithm(group, graph, checkpoints));
    });
  }

  [[nodiscard]] auto depths(VertexId source) const {
    return run<std::int64_t>([&](auto& group, auto& graph, auto& saved) {
      return algorithms::depths(group, graph, {source, memory_bytes}, saved);
    });
  }
  [[nodiscard]] auto distances(VertexId source) const {
    return run<double>([&](auto& group, auto& graph, auto& saved) {
      return algorithms::distances(group, graph, {source, memory_bytes}, saved);
    });
  }
  [[nodiscard]] auto page_ranks(algorithms::PageRankSettings settings) const {
    return run<double>([&](auto& group, auto& graph, auto& saved) {
      return algorithms::page_ranks(group, graph, settings, saved);
    });
  }
  [[nodiscard]] auto communities(int iterations) const {
    return run<VertexId>([&](auto& group, auto& graph, auto& saved) {
      return algorithms::communities(group, graph, iterations, saved);
    });
  }
  [[nodiscard]] auto components() const {
    return run<VertexId>(
        [](auto& group, auto& graph, auto&) { return algorithms::components(group, graph); });
  }
  [[nodiscard]] auto clustering() const {
    return values_by_id<double>(ranks, [&](Group& group) {
      algorithms::Clustering clustering(group, directed);
      clustering.add_edges(share_of(edges, group));
      return std::move(clustering).finish();
    });
  }
};

void for_random_graphs(const std::function<void(const Case&, const Reference&)>& check) {
  std::mt19937_64 random(5);
  for (const Rank ranks : {1, 2, 3, 6}) {
    for (const auto& [vertices, count] : {std::pair{3, 2}, {40, 400}, {300, 280}}) {
      for (const bool directed : {true, false}) {
        const Case graph{random_edges(random, vertices, count, random() % 2 == 0 ? 1 : 1'000'003), directed,
                         ranks};
        check(graph, Reference(graph.edges, directed));
      }
    }
  }
}

void check_close(const ById<double>& found, const ById<double>& expected, double tolerance) {
  REQUIRE(found.size() == expected.size());
  for (const auto& [id, value] : expected) CHECK(std::abs(found.at(id) - value) <= tolerance);
}

TEST_CASE("depths and distances are those of the definition") {
  for_random_graphs([](const Case& graph, const Reference& reference) {
    const VertexId source = graph.edges.front().source;
    auto depths = reference.all(algorithms::unreachable_depth);
    auto distances = reference.all(HUGE_VAL);
    depths[source] = 0;
    distances[source] = 0;
    CHECK(graph.depths(source) == reference.least_reaching(depths, [](std::int64_t depth, const Edge&) {
      return depth == algorithms::unreachable_depth ? depth : depth + 1;
    }));
    CHECK(graph.distances(source) ==
          reference.least_reaching(distances,
                                   [](double distance, const Edge& arc) { return distance + arc.weight; }));
  });
}

TEST_CASE("ranks that run ahead on a large graph still find the shortest paths") {
  std::mt19937_64 random(6);
  Case graph{random_edges(random, 20'000, 60'000), false};
  const auto serial = graph.distances(0);
  graph.ranks = 3;
  CHECK(graph.distances(0) == serial);
}

TEST_CASE("a source that is not in the graph is named") {
  CHECK(contains(error_of([] { (void)Case{{{1, 2}}, true, 2}.depths(3); }), "the source, 3, is not"));
}

TEST_CASE("PageRank is that of the definition, after some iterations and in the limit") {
  for_random_graphs([](const Case& graph, const Reference& reference) {
    for (const int iterations : {0, 1, 4}) {
      check_close(graph.page_ranks({.damping = 0.7, .iterations = iterations}),
                  reference.page_ranks(0.7, iterations), 1e-14);
    }
    check_close(graph.page_ranks({.damping = 0.5}), reference.page_ranks(0.5, 40), 1e-9);
  });
}

TEST_CASE("components and communities are those of the definition") {
  for_random_graphs([](const Case& graph, const Reference& /*reference*/) {
    const Reference both_ways(graph.edges, false);
    CHECK(graph.components() ==
          both_ways.least_reaching(both_ways.own_ids(), [](VertexId id, const Edge&) { return id; }));
    for (const int iterations : {0, 1, 12}) {
      CHECK(Case{graph.edges, false, graph.ranks}.communities(iterations) ==
            both_ways.communities(iterations));
    }
  });
}

TEST_CASE("clustering coefficients are those of the definition") {
  for_random_graphs([](const Case& graph, const Reference& reference) {
    CHECK(graph.clustering() == reference.clustering());
  });
}

TEST_CASE("the component of a long path takes few messages, in whatever order its ids are") {
  std::mt19937_64 random(7);
  const Edges edges = shuffled_path(random, 50'000);
  run_ranks(3, [&](Group& group) {
    const Graph graph = graph_of(group, edges);
    CHECK(algorithms::components(group, graph) == std::vector<VertexId>(graph.size(), 0));
    CHECK(group.traffic().eager_messages + group.traffic().rendezvous_messages < 3000);
  });
}

TEST_CASE("a long path that keeps crossing ranks is searched by one of them, if it has the memory") {
  std::mt19937_64 random(9);
  Edges edges = shuffled_path(random, 12'000);
  ById<double> expected{{-1, HUGE_VAL}, {0, 0}};
  for (Edge& edge : edges) {
    edge.weight = static_cast<double>(random() % 100) / 10;
    expected[edge.target] = expected[edge.source] + edge.weight;
  }
  const auto supersteps_with = [&](std::uint64_t memory_bytes) {
    std::uint64_t messages = 0;
    CHECK(expected == values_by_id<double>(2, [&](Group& group) {
            const Graph graph = graph_of(group, edges, {.weighted = true}, {-1});
            Checkpoints none(group, "test");
            const auto distances = algorithms::distances(group, graph, {0, memory_bytes}, none);
            if (group.rank() == 0) messages = group.traffic().eager_messages;
            return std::pair(graph, distances);
          }));
    return messages;
  };
  CHECK(4 * supersteps_with(1 << 30) < supersteps_with(1 << 18));
}

TEST_CASE("the rank that takes a search over goes on with all paths that the ranks had begun") {
  std::mt19937_64 random(10);
  Edges edges = shuffled_path(random, 12'000);
  // Two rails with rungs, whose weights make the shortest paths change sides.
  for (std::size_t i = 0, rail = edges.size(); i < rail; ++i) {
    const Edge edge = edges[i];
    edges.insert(edges.end(), {{-1 - edge.source, -1 - edge.target}, {edge.source, -1 - edge.source}});
  }
  for (Edge& edge : edges) edge.weight = static_cast<double>(random() % 100) / 10;
  const Case alone{edges, false};
  Case taken_over{edges, false, 5};
  taken_over.memory_bytes = 1 << 30;
  CHECK(taken_over.depths(0) == alone.depths(0));
  CHECK(taken_over.distances(0) == alone.distances(0));
}

TEST_CASE("the clustering around a hub is found without looking at all pairs of its neighbours") {
  constexpr VertexId spokes = 100'000;
  Case wheel{.directed = false, .ranks = 2};
  for (VertexId i = 0; i < spokes; ++i)
    wheel.edges.insert(wheel.edges.end(), {{spokes / 2, 2 * i + 1}, {2 * i + 1, (2 * i + 3) % (2 * spokes)}});
  const auto coefficients = wheel.clustering();
  CHECK(coefficients.at(spokes / 2) == doctest::Approx(2.0 / (spokes - 1)).scale(0));
  CHECK(coefficients.at(1) == doctest::Approx(2.0 / 3));
}

TEST_CASE("each algorithm that keeps checkpoints gives the same bits when it resumes from one") {
  std::mt19937_64 random(8);
  const Case plain{random_edges(random, 300, 500), false, 3};
  const auto check_resumed = [&](auto algorithm) {
    const Scratch scratch;
    Case saving = plain;
    saving.policy = {.folder = "saved", .every_steps = 3};
    CHECK(algorithm(saving) == algorithm(plain));
    CHECK(entries_of("saved/" + entries_of("saved").at(0)).size() == 4);
    CHECK(algorithm(saving) == algorithm(plain));
  };
  check_resumed([](const Case& graph) { return graph.depths(0); });
  check_resumed([](const Case& graph) { return graph.distances(0); });
  check_resumed([](const Case& graph) { return graph.page_ranks({.iterations = 8}); });
  check_resumed([](const Case& graph) { return graph.communities(5); });
}

}  // namespace
}  // namespace shoal::test
