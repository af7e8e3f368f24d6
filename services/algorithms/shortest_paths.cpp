// Within a superstep, each rank runs Dijkstra's algorithm on its own vertices. So a path costs a superstep
// only where it crosses ranks, and one rank does no more work than the serial algorithm.

#include <algorithm>
#include <functional>
#include <string>

#include "algorithms/graph_algorithms.hpp"
#include "shoal/supersteps.hpp"

namespace shoal::algorithms {
namespace {

/// Another rank may yet find shorter paths, so a rank runs only this many edges ahead.
constexpr std::size_t edges_a_superstep = 1 << 14;

template <class Distance>
struct Reached {
  Distance distance;
  std::uint64_t vertex;

  bool operator>(const Reached& other) const { return distance > other.distance; }
};

template <class Distance>
std::vector<Distance> shortest_paths(const Group& group, const Graph& graph, VertexId source,
                                     Checkpoints& checkpoints) {
  const auto start = graph.owner(source) == group.rank() ? graph.find(source) : std::nullopt;
  if (!group.reduced(start.has_value(), Reduce::max)) {
    throw Error(Fault::invalid, "the source, " + std::to_string(source) + ", is not a vertex of the graph");
  }

  // For another rank's vertex, the least that was sent to it.
  std::vector<Distance> best(graph.known(), Least<Distance>::identity);
  std::vector<Reached<Distance>> heap;
  checkpoints.keep(best);
  checkpoints.keep(heap);
  Supersteps<Distance, Least<Distance>> steps(group, graph, &checkpoints);

  const auto reach = [&](Vertex vertex, Distance distance) {
    if (distance >= best[vertex]) return;
    best[vertex] = distance;
    if (vertex >= graph.size()) return steps.send(vertex, distance);
    heap.push_back({distance, vertex});
    std::push_heap(heap.begin(), heap.end(), std::greater());
  };
  if (start) reach(*start, 0);

  while (steps.next()) {
    for (const Vertex vertex : steps.active()) {
      reach(vertex, steps.message(vertex));
      steps.vote_to_halt(vertex);
    }
    for (std::size_t work = 0; work < edges_a_superstep && !heap.empty(); ++work) {
      std::pop_heap(heap.begin(), heap.end(), std::greater());
      const Distance distance = heap.back().distance;
      const auto vertex = static_cast<Vertex>(heap.back().vertex);
      heap.pop_back();
      if (distance != best[vertex]) continue;
      const auto targets = graph.targets(vertex);
      const auto weights = graph.weights(vertex);
      for (std::size_t i = 0; i < targets.size(); ++i) {
        reach(targets[i], distance + (std::is_integral_v<Distance> ? 1 : static_cast<Distance>(weights[i])));
      }
      work += targets.size();
    }
    if (!heap.empty()) steps.keep_going();
  }
  best.resize(graph.size());
  return best;
}

}  // namespace

std::vector<std::int64_t> depths(const Group& group, const Graph& graph, VertexId source,
                                 Checkpoints& checkpoints) {
  return shortest_paths<std::int64_t>(group, graph, source, checkpoints);
}

std::vector<double> distances(const Group& group, const Graph& graph, VertexId source,
                              Checkpoints& checkpoints) {
  return shortest_paths<double>(group, graph, source, checkpoints);
}

}  // namespace shoal::algorithms
