// Each triangle is found once, from its corner of least degree. No vertex has more than about the root of the
// number of edges above it, so a hub costs no more than its edges.

#include <algorithm>
#include <bit>

#include "algorithms/graph_algorithms.hpp"
#include "algorithms/other_ranks.hpp"
#include "shoal/supersteps.hpp"

namespace shoal::algorithms {
namespace {

/// The graph joins neighbours both ways. Its weights say which ways the user's edge led.
enum Ways : std::uint8_t { outward = 1, inward = 2 };

struct Neighbour {
  Vertex vertex;
  std::uint32_t edges;  ///< 1 or 2.
};

/// A list of neighbours for each of a rank's own vertices.
struct Neighbourhoods {
  [[nodiscard]] std::span<const Neighbour> of(Vertex vertex) const {
    return {all.data() + starts[vertex], all.data() + starts[vertex + 1]};
  }
  void end_list() { starts.push_back(all.size()); }

  std::vector<std::size_t> starts{0};
  std::vector<Neighbour> all;
};

Neighbourhoods distinct_neighbours(const Graph& graph) {
  Neighbourhoods lists;
  lists.all.reserve(graph.edges());
  std::vector<std::uint8_t> ways(graph.known());
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    const auto targets = graph.targets(vertex);
    const auto weights = graph.weights(vertex);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      ways[targets[i]] |= weights.empty() ? outward | inward : static_cast<int>(weights[i]);
    }
    for (const Vertex target : targets) {
      const auto edges = static_cast<std::uint32_t>(std::popcount(std::exchange(ways[target], 0)));
      if (edges != 0 && target != vertex) lists.all.push_back({target, edges});
    }
    lists.end_list();
  }
  return lists;
}

/// Of all known vertices.
std::vector<std::int64_t> degrees_of(const Group& group, const Graph& graph, const Neighbourhoods& lists) {
  auto degrees = large_vector<std::int64_t>(graph.known());
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) degrees[vertex] = std::ssize(lists.of(vertex));
  refresh_others(group, graph, degrees);
  return degrees;
}

Neighbourhoods above(const Graph& graph, const Neighbourhoods& lists, std::span<const std::int64_t> degrees) {
  const auto height = [&](Vertex vertex) { return std::pair(degrees[vertex], graph.id(vertex)); };
  Neighbourhoods higher;
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    std::ranges::copy_if(lists.of(vertex), std::back_inserter(higher.all),
                         [&](Neighbour other) { return height(other.vertex) > height(vertex); });
    higher.end_list();
  }
  return higher;
}

/// Counts, for each known vertex, the edges among its neighbours that this rank finds.
class Triangles {
 public:
  Triangles(const Graph& graph, Neighbourhoods higher)
      : graph_(graph),
        higher_(std::move(higher)),
        marks_(graph.known()),
        edges_(large_vector<std::uint64_t>(graph.known())) {}

  /// Collective. A triangle is found by the rank of its middle corner, which is sent the lowest one's list.
  std::vector<std::uint64_t> count(const Group& group) && {
    constexpr std::size_t entries_a_round = 1 << 18;
    Vertex lowest = 0;
    do {
      std::vector<std::vector<Entry>> outboxes(group.size());
      for (std::size_t entries = 0; lowest < graph_.size() && entries < entries_a_round; ++lowest) {
        close(lowest, higher_.of(lowest));
        entries += post(lowest, outboxes);
      }
      const auto received = group.borrow_exchange(outboxes);
      for (Rank rank = 0; rank < group.size(); ++rank) close_all(received[rank]);
    } while (group.reduced(lowest < graph_.size(), Reduce::max));
    return std::move(edges_);
  }

 private:
  /// A list is its vertex with its length, and then its neighbours with their edges.
  struct Entry {
    VertexId id;
    std::uint64_t count;
  };

  std::size_t post(Vertex lowest, std::vector<std::vector<Entry>>& outboxes) {
    const auto list = higher_.of(lowest);
    if (list.size() < 2) return 0;
    ranks_.clear();
    for (const Neighbour other : list) {
      if (other.vertex >= graph_.size()) ranks_.push_back(graph_.home(other.vertex).rank);
    }
    std::ranges::sort(ranks_);
    ranks_.erase(std::ranges::unique(ranks_).begin(), ranks_.end());
    for (const Rank rank : ranks_) {
      outboxes[rank].push_back({graph_.id(lowest), list.size()});
      for (const Neighbour other : list) outboxes[rank].push_back({graph_.id(other.vertex), other.edges});
    }
    return ranks_.size() * list.size();
  }

  void close_all(std::span<const Entry> entries) {
    for (; !entries.empty(); entries = entries.subspan(1 + entries.front().count)) {
      list_.clear();
      for (const auto& [id, edges] : entries.subspan(1, entries.front().count)) {
        if (const auto vertex = graph_.find(id))
          list_.push_back({*vertex, static_cast<std::uint32_t>(edges)});
      }
      close(graph_.find(entries.front().id).value(), list_);
    }
  }

  /// Each corner of a triangle gets the edges between the other two.
  void close(Vertex lowest, std::span<const Neighbour> list) {
    if (list.size() < 2) return;
    for (const Neighbour other : list) marks_[other.vertex] = static_cast<std::uint8_t>(other.edges);
    for (const Neighbour middle : list) {
      if (middle.vertex >= graph_.size()) continue;
      std::uint64_t opposite_lowest = 0;
      std::uint64_t opposite_middle = 0;
      for_each_marked(higher_.of(middle.vertex), [&](Neighbour highest) {
        opposite_lowest += highest.edges;
        opposite_middle += marks_[highest.vertex];
        edges_[highest.vertex] += middle.edges;
      });
      edges_[lowest] += opposite_lowest;
      edges_[middle.vertex] += opposite_middle;
    }
    for (const Neighbour other : list) marks_[other.vertex] = 0;
  }

  /// Marks are gathered into a word, since in a dense part of the graph a branch on each is unpredictable.
  void for_each_marked(std::span<const Neighbour> list, auto visit) const {
    while (!list.empty()) {
      const std::size_t count = std::min<std::size_t>(list.size(), 64);
      std::uint64_t marked = 0;
      for (std::size_t i = count; i-- > 0;) marked = 2 * marked + (marks_[list[i].vertex] != 0 ? 1 : 0);
      for (; marked != 0; marked &= marked - 1) visit(list[std::countr_zero(marked)]);
      list = list.subspan(count);
    }
  }

  const Graph& graph_;
  Neighbourhoods higher_;
  std::vector<std::uint8_t> marks_;
  std::vector<std::uint64_t> edges_;
  std::vector<Rank> ranks_;
  std::vector<Neighbour> list_;
};

}  // namespace

Clustering::Clustering(const Group& group, bool directed)
    : group_(group), directed_(directed), builder_(group, {.directed = directed, .weighted = directed}) {}

void Clustering::add_edges(std::span<const Edge> edges) {
  if (!directed_) return builder_.add_edges(edges);
  both_ways_.clear();
  for (const Edge& edge : edges) {
    both_ways_.push_back({edge.source, edge.target, outward});
    both_ways_.push_back({edge.target, edge.source, inward});
  }
  builder_.add_edges(both_ways_);
}

Clustering::Result Clustering::finish() && {
  const Graph graph = std::move(builder_).build();
  Neighbourhoods lists = distinct_neighbours(graph);
  const auto degrees = degrees_of(group_, graph, lists);
  lists = above(graph, lists, degrees);
  const auto edges = Triangles(graph, std::move(lists)).count(group_);

  std::vector<double> coefficients(graph.size());
  Supersteps<std::uint64_t, Sum<std::uint64_t>> steps(group_, graph);
  steps.next();
  for (Vertex vertex = 0; vertex < graph.known(); ++vertex) steps.send(vertex, edges[vertex]);
  steps.next();
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    const auto degree = static_cast<double>(degrees[vertex]);
    if (degree > 1)
      coefficients[vertex] = static_cast<double>(steps.message(vertex)) / (degree * (degree - 1));
  }
  return {graph, std::move(coefficients)};
}

}  // namespace shoal::algorithms
