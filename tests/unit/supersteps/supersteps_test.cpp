#include "shoal/supersteps.hpp"

#include <doctest/doctest.h>

#include "support/errors.hpp"
#include "support/graphs.hpp"

namespace shoal::test {
namespace {

TEST_CASE("each message arrives once, in the next superstep, with or without a combiner") {
  std::mt19937_64 random(2);
  const Edges edges = random_edges(random, 2000, 5000);
  // Few senders keep the combiner's list of receivers, and many make it look at every vertex.
  for (const VertexId every : {1, 200}) {
    std::map<VertexId, std::int64_t> expected;
    for (const auto& [source, target, weight] : edges) {
      expected[source] += 0;
      expected[target] += source % every == 0 ? source + 5000 : 0;
    }
    const auto sums = [&]<class Combiner>(Group& group) {
      const Graph graph = graph_of(group, edges);
      std::vector<std::int64_t> received(graph.size());
      Supersteps<std::int64_t, Combiner> steps(group, graph);
      while (steps.next()) {
        for (const Vertex vertex : steps.active()) {
          if (steps.number() == 0 && graph.id(vertex) % every == 0)
            steps.send_to_targets(vertex, graph.id(vertex) + 5000);
          if constexpr (std::is_void_v<Combiner>) {
            for (const std::int64_t message : steps.messages(vertex)) received[vertex] += message;
          } else {
            received[vertex] += steps.message(vertex);
          }
          CHECK((received[vertex] != 0) == (steps.number() == 1));
          steps.vote_to_halt(vertex);
        }
      }
      CHECK(steps.number() == 1);
      return std::pair(graph, received);
    };
    const auto apart = [&](Group& group) { return sums.template operator()<void>(group); };
    const auto combined = [&](Group& group) { return sums.template operator()<Sum<std::int64_t>>(group); };
    for (const Rank ranks : {1, 2, 5}) {
      CHECK(values_by_id<std::int64_t>(ranks, apart) == expected);
      CHECK(values_by_id<std::int64_t>(ranks, combined) == expected);
    }
    CHECK(values_by_id<std::int64_t>(3, combined, {.places = {0, 1, 1}}) == expected);
  }
}

TEST_CASE("sending from all vertices at once is like sending from each") {
  std::mt19937_64 random(2);
  const Edges edges = random_edges(random, 200, 150);
  run_ranks(3, [&](Group& group) {
    const Graph graph = graph_of(group, edges);
    std::vector<VertexId> ids(graph.size());
    Supersteps<VertexId, Sum<VertexId>> each(group, graph);
    Supersteps<VertexId, Sum<VertexId>> all(group, graph);
    each.next();
    all.next();
    for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
      each.send_to_targets(vertex, ids[vertex] = graph.id(vertex));
      each.vote_to_halt(vertex);
      all.vote_to_halt(vertex);
    }
    all.send_from_all(ids);
    REQUIRE(each.next());
    REQUIRE(all.next());
    CHECK(all.active().size() == each.active().size());
    for (Vertex vertex = 0; vertex < graph.size(); ++vertex)
      CHECK(all.message(vertex) == each.message(vertex));
  });
}

TEST_CASE("along a path only the vertex with a message is active") {
  std::mt19937_64 random(3);
  const Edges edges = shuffled_path(random, 500);
  run_ranks(3, [&](Group& group) {
    const Graph graph = graph_of(group, edges);
    Supersteps<int, Least<int>> steps(group, graph);
    auto active = steps.aggregator<Sum<std::size_t>>();
    while (steps.next()) {
      if (steps.number() > 0) CHECK(active.value() == (steps.number() == 1 ? 500 : 1));
      active.add(steps.active().size());
      for (const Vertex vertex : steps.active()) {
        if (steps.number() > 0 || graph.id(vertex) == 0) steps.send_to_targets(vertex, 1);
        steps.vote_to_halt(vertex);
      }
    }
    CHECK(steps.number() == 499);
  });
}

TEST_CASE("the steps go on while one vertex has not voted to halt, or one rank keeps going") {
  run_ranks(3, [](Group& group) {
    const Graph graph = graph_of(group, {}, {}, {1, 2, 3, 4});
    Supersteps<char> steps(group, graph);
    auto greatest = steps.aggregator<Greatest<double>>();
    while (steps.next()) {
      const std::uint64_t number = steps.number();
      CHECK(greatest.value() == (number == 0 || number > 5 ? Greatest<double>::identity
                                 : number == 1             ? 4
                                                           : 2));
      for (const Vertex vertex : steps.active()) {
        greatest.add(static_cast<double>(graph.id(vertex)));
        if (graph.id(vertex) != 2 || number == 4) steps.vote_to_halt(vertex);
      }
      if (group.rank() == 2 && number >= 4 && number < 7) steps.keep_going();
    }
    CHECK(steps.number() == 7);
  });
}

TEST_CASE("a message can go to any vertex by its id, and to none that is not there") {
  const auto send_to = [](VertexId to) {
    return values_by_id<std::vector<VertexId>>(3, [&](Group& group) {
      const Graph graph = graph_of(group, {}, {}, {10, 20, 30, 40});
      std::vector<std::vector<VertexId>> heard(graph.size());
      Supersteps<VertexId> steps(group, graph);
      while (steps.next()) {
        for (const Vertex vertex : steps.active()) {
          if (steps.number() == 0) steps.send_to_id(to, graph.id(vertex));
          std::ranges::copy(steps.messages(vertex), std::back_inserter(heard[vertex]));
          steps.vote_to_halt(vertex);
        }
      }
      return std::pair(graph, heard);
    });
  };
  CHECK(send_to(30) ==
        std::map<VertexId, std::vector<VertexId>>{{10, {}}, {20, {}}, {30, {10, 20, 30, 40}}, {40, {}}});
  CHECK(contains(error_of([&] { send_to(31); }), "vertex 31, which is not in the graph"));
}

TEST_CASE("ranks with different aggregators are told so") {
  const auto body = [](Group& group) {
    Supersteps<char> steps(group, graph_of(group, {}));
    if (group.rank() == 1) steps.aggregator<Sum<int>>().add(1);
    while (steps.next()) steps.keep_going();
  };
  CHECK(contains(error_of([&] { run_ranks(2, body); }), "different aggregators"));
}

}  // namespace
}  // namespace shoal::test
