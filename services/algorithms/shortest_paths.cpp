// Within a superstep, each rank runs Dijkstra's algorithm on its own vertices. So a path costs a superstep
// only where it crosses ranks, and one rank does no more work than the serial algorithm. Once the
// supersteps have cost about as much as moving the graph would, one rank takes it over.

#include <algorithm>
#include <functional>
#include <string>

#include "algorithms/graph_algorithms.hpp"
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

/// Nothing if it takes more than `most_steps`.
template <class Distance>
std::optional<std::vector<Distance>> search(const Group& group, const Graph& graph,
                                            std::optional<Vertex> start, std::uint64_t most_steps,
                                            Checkpoints& checkpoints) {
  // For another rank's vertex, the least that was sent to it.
  std::vector<Distance> best(graph.known(), Least<Distance>::identity);
  std::vector<Reached<Distance>> heap;
  std::vector<std::uint8_t> expanded(graph.size());
  std::uint64_t lead = 1 << 12;
  checkpoints.keep(best);
  checkpoints.keep(heap);
  checkpoints.keep(expanded);
  checkpoints.keep(lead);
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
    if (steps.number() > most_steps) return std::nullopt;
    for (const Vertex vertex : steps.active()) {
      reach(vertex, steps.message(vertex));
      steps.vote_to_halt(vertex);
    }
    std::uint64_t work = 0;
    std::uint64_t redone = 0;
    for (; work < lead && !heap.empty(); ++work) {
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
      if (std::exchange(expanded[vertex], 1) != 0) redone += 1 + targets.size();
    }
    lead = next_lead(lead, work, redone);
    if (!heap.empty()) steps.keep_going();
  }
  best.resize(graph.size());
  return best;
}

constexpr std::uint64_t any_steps = std::numeric_limits<std::uint64_t>::max();

/// Collective. After how many supersteps it is better to search on one rank.
std::uint64_t patience(const Group& group, const Graph& graph, std::uint64_t memory_bytes) {
  // Of a vertex or an edge: the memory that moving it takes, and how many move in a superstep's time.
  constexpr std::uint64_t bytes_an_item = 128;
  constexpr std::uint64_t items_a_step = 256;
  const std::uint64_t items = group.reduced(graph.size() + graph.edges(), Reduce::sum);
  const bool fits = items * bytes_an_item <= group.reduced(memory_bytes, Reduce::min);
  return fits && group.size() > 1 ? 1000 + items / items_a_step : any_steps;
}

/// Collective. Rank 0 gets all of the graph, and the others none, each in a group of its own.
Graph gather_graph(const Group& group, const Group& alone, const Graph& graph, bool weighted) {
  std::vector<VertexId> ids(graph.size());
  std::vector<Edge> edges;
  edges.reserve(graph.edges());
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    ids[vertex] = graph.id(vertex);
    for (std::size_t i = 0; const Vertex target : graph.targets(vertex))
      edges.push_back({ids[vertex], graph.id(target), weighted ? graph.weights(vertex)[i++] : 1});
  }
  GraphBuilder builder(alone, {.weighted = weighted});
  const auto gather = [&](const auto& own, auto add) {
    const auto all = group.borrow_gather(own, 0);
    for (Rank rank = 0; group.rank() == 0 && rank < group.size(); ++rank) (builder.*add)(all[rank]);
  };
  gather(ids, &GraphBuilder::add_vertices);
  gather(edges, &GraphBuilder::add_edges);
  return std::move(builder).build();
}

template <class Distance>
std::vector<Distance> search_alone(const Group& group, const Graph& graph, VertexId source) {
  const Group alone = group.split(group.rank());
  const Graph whole = gather_graph(group, alone, graph, std::is_floating_point_v<Distance>);
  Checkpoints none(alone, "alone");
  const auto all = search<Distance>(alone, whole, whole.find(source), any_steps, none).value();

  // Ids ascend with the ranks, so each rank's vertices follow one another.
  const std::uint64_t size = graph.size();
  std::vector<std::uint64_t> sizes(group.size());
  group.all_gather(one(size), sizes);
  std::vector<Distance> own(size);
  group.scatter(all, own, 0, sizes);
  return own;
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
  auto found =
      search<Distance>(group, graph, start, patience(group, graph, settings.memory_bytes), checkpoints);
  return found ? std::move(*found) : search_alone<Distance>(group, graph, source);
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
