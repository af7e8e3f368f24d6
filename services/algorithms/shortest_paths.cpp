// Within a superstep, each rank runs Dijkstra's algorithm on its own vertices. So a path costs a superstep
// only where it crosses ranks, and one rank does no more work than the serial algorithm. Once the
// supersteps have cost about as much as moving the graph would, one rank takes it over.

#include <algorithm>
#include <functional>
#include <string>

#include "algorithms/graph_algorithms.hpp"
#include "algorithms/whole_graph.hpp"
#include "shoal/supersteps.hpp"

namespace shoal::algorithms {
namespace {

/// Another rank may yet find shorter paths, so a rank runs only so many edges ahead: fewer while much of its
/// work turns out to be redone.
std::uint64_t next_lead(std::uint64_t lead, std::uint64_t work, std::uint64_t redone) {
  return std::clamp<std::uint64_t>(redone > work / 4 ? lead - lead / 4 : lead + lead / 4, 1 << 9, 1 << 15);
}

template <class Distance>
struct Reached {
  Distance distance;
  std::uint64_t vertex;

  bool operator>(const Reached& other) const { return distance > other.distance; }
};

/// The state of Dijkstra's algorithm, on a `Graph` or a `WholeGraph`.
template <class Distance, class AnyGraph>
struct Search {
  Search(const AnyGraph& its_graph, Vertex known)
      : graph(its_graph), best(large_vector(known, Least<Distance>::identity)) {}

  /// Returns whether no path so short was known.
  bool reach(Vertex vertex, Distance distance) {
    if (distance >= best[vertex]) return false;
    best[vertex] = distance;
    if (vertex >= graph.size()) return true;
    __builtin_prefetch(graph.targets(vertex).data());
    __builtin_prefetch(graph.weights(vertex).data());
    heap.push_back({distance, vertex});
    std::push_heap(heap.begin(), heap.end(), std::greater());
    return true;
  }

  /// Follows the edges of the nearest waiting vertex and returns it, unless it has come nearer since it was
  /// queued. Calls `on_nearer` for each vertex that it brings nearer.
  std::optional<Vertex> expand(auto on_nearer) {
    std::pop_heap(heap.begin(), heap.end(), std::greater());
    const Distance distance = heap.back().distance;
    const auto vertex = static_cast<Vertex>(heap.back().vertex);
    heap.pop_back();
    if (!heap.empty()) fetch_around(static_cast<Vertex>(heap.front().vertex));
    if (distance != best[vertex]) return std::nullopt;
    const auto targets = graph.targets(vertex);
    const auto weights = graph.weights(vertex);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (reach(targets[i],
                distance + (std::is_integral_v<Distance> ? 1 : static_cast<Distance>(weights[i]))))
        on_nearer(targets[i]);
    }
    return vertex;
  }

  void fetch_around(Vertex vertex) const {
    constexpr std::size_t most = 8;
    const auto targets = graph.targets(vertex);
    __builtin_prefetch(&best[vertex]);
    for (const Vertex target : targets.first(std::min(most, targets.size())))
      __builtin_prefetch(&best[target]);
  }

  const AnyGraph& graph;
  /// For another rank's vertex, the least that was sent to it.
  std::vector<Distance> best;
  std::vector<Reached<Distance>> heap;
};

/// Collective. Returns false if it stops after `most_steps`, with all that is left to do in the heaps.
template <class Distance>
bool search_together(const Group& group, Search<Distance, Graph>& search, std::uint64_t most_steps,
                     Checkpoints& checkpoints) {
  const Graph& graph = search.graph;
  std::vector<std::uint8_t> expanded(graph.size());
  std::uint64_t lead = 1 << 12;
  checkpoints.keep(search.best);
  checkpoints.keep(search.heap);
  checkpoints.keep(expanded);
  checkpoints.keep(lead);
  Supersteps<Distance, Least<Distance>> steps(group, graph, &checkpoints);
  const auto tell_its_rank = [&](Vertex vertex) {
    if (vertex >= graph.size()) steps.send(vertex, search.best[vertex]);
  };

  while (steps.next()) {
    for (const Vertex vertex : steps.active()) {
      search.reach(vertex, steps.message(vertex));
      steps.vote_to_halt(vertex);
    }
    if (steps.number() > most_steps) return false;
    std::uint64_t work = 0;
    std::uint64_t redone = 0;
    for (; work < lead && !search.heap.empty(); ++work) {
      const auto vertex = search.expand(tell_its_rank);
      if (!vertex) continue;
      const std::size_t edges = graph.targets(*vertex).size();
      work += edges;
      if (std::exchange(expanded[*vertex], 1) != 0) redone += 1 + edges;
    }
    lead = next_lead(lead, work, redone);
    if (!search.heap.empty()) steps.keep_going();
  }
  return true;
}

/// Collective. After how many supersteps it is better to search on one rank.
std::uint64_t patience(const Group& group, const Graph& graph, std::uint64_t memory_bytes) {
  // Of a vertex or an edge: the memory that moving it takes, and how many move in a superstep's time.
  constexpr std::uint64_t bytes_an_item = 32;
  constexpr std::uint64_t items_a_step = 1024;
  const std::uint64_t items = group.reduced(graph.size() + graph.edges(), Reduce::sum);
  const bool fits = items * bytes_an_item <= group.reduced(memory_bytes, Reduce::min) &&
                    graph.total() <= std::numeric_limits<Vertex>::max();
  return fits && group.size() > 1 ? 1000 + items / items_a_step : std::numeric_limits<std::uint64_t>::max();
}

/// Collective. Rank 0 goes on from where all have stopped, and gives each its distances.
template <class Distance>
void finish_alone(const Group& group, Search<Distance, Graph>& own) {
  const WholeGraph whole(group, own.graph, /*weighted=*/std::is_floating_point_v<Distance>);
  Search<Distance, WholeGraph> all(whole, whole.size());
  const auto best = std::span(own.best).first(own.graph.size());
  group.gather(best, all.best, 0, whole.shares());
  for (auto& reached : own.heap) reached.vertex += whole.first_of(group.rank());
  all.heap = gathered(group, own.heap);
  std::make_heap(all.heap.begin(), all.heap.end(), std::greater());
  while (!all.heap.empty()) all.expand([](Vertex /*nearer*/) {});
  group.scatter(all.best, best, 0, whole.shares());
}

template <class Distance>
std::vector<Distance> shortest_paths(const Group& group, const Graph& graph, PathSettings settings,
                                     Checkpoints& checkpoints) {
  const VertexId source = settings.source;
  const auto start = graph.owner(source) == group.rank() ? graph.find(source) : std::nullopt;
  if (!group.reduced(start.has_value(), Reduce::max)) {
    throw Error(Fault::invalid, "the source, " + std::to_string(source) + ", is not a vertex of the graph" +
                                    (graph.total() == 0 ? ", which is empty" : ""));
  }
  Search<Distance, Graph> search(graph, graph.known());
  if (start) search.reach(*start, 0);
  if (!search_together(group, search, patience(group, graph, settings.memory_bytes), checkpoints))
    finish_alone(group, search);
  search.best.resize(graph.size());
  return std::move(search.best);
}

}  // namespace

std::vector<std::int64_t> depths(const Group& group, const Graph& graph, PathSettings settings,
                                 Checkpoints& checkpoints) {
  return shortest_paths<std::int64_t>(group, graph, settings, checkpoints);
}

std::vector<double> distances(const Group& group, const Graph& graph, PathSettings settings,
                              Checkpoints& checkpoints) {
  return shortest_paths<double>(group, graph, settings, checkpoints);
}

}  // namespace shoal::algorithms
