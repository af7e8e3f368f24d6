#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

namespace shoal {

class Group;
class Input;
class GangTask;

/// A vertex as the user's data names it.
using VertexId = std::int64_t;

/// A vertex as one rank numbers it: first its own, in the order of their ids, and then those of other ranks
/// that its edges lead to. So what a rank knows of vertices fits in plain arrays.
using Vertex = std::uint32_t;

struct Edge {
  VertexId source = 0;
  VertexId target = 0;
  double weight = 1;
};

/// One rank's part of a graph: a range of ids, with the edges that leave them. The ranges ascend with the
/// ranks. It is an immutable value that is cheap to copy.
class Graph {
 public:
  /// This many more vertices can be read after any `targets`, to prefetch what later edges lead to.
  static constexpr std::size_t lookahead = 48;

  /// A vertex's rank, and its number there.
  struct Home {
    std::uint32_t rank = 0;
    Vertex vertex = 0;
  };

  /// This rank's own vertices are those below this.
  [[nodiscard]] Vertex size() const { return size_; }
  /// The same with the other ranks' vertices that it has edges to.
  [[nodiscard]] Vertex known() const { return static_cast<Vertex>(ids_.size()); }
  /// How many edges leave its own.
  [[nodiscard]] std::uint64_t edges() const { return targets_.size(); }
  /// The vertices of all ranks.
  [[nodiscard]] std::uint64_t total() const { return total_; }

  [[nodiscard]] VertexId id(Vertex vertex) const { return ids_[vertex]; }
  [[nodiscard]] Home home(Vertex vertex) const {
    return vertex < size_ ? Home{rank_, vertex} : homes_[vertex - size_];
  }

  /// Nothing if this rank does not know the vertex.
  [[nodiscard]] std::optional<Vertex> find(VertexId id) const;
  /// The rank that has the vertex, if any has.
  [[nodiscard]] std::uint32_t owner(VertexId id) const;

  /// How many of another rank's vertices this one knows. They are numbered in the order of their ids.
  [[nodiscard]] std::size_t known_of(std::uint32_t rank) const;
  /// This rank's own vertices that another knows, in the same order.
  [[nodiscard]] std::span<const Vertex> known_to(std::uint32_t rank) const;

  /// Where the edges of one of this rank's own vertices lead.
  [[nodiscard]] std::span<const Vertex> targets(Vertex vertex) const {
    return {targets_.data() + starts_[vertex], targets_.data() + starts_[vertex + 1]};
  }
  /// One for each target. Empty unless the graph is weighted.
  [[nodiscard]] std::span<const double> weights(Vertex vertex) const {
    return weights_.empty() ? weights_ : weights_.subspan(starts_[vertex], targets(vertex).size());
  }

  /// A hash of this rank's part.
  [[nodiscard]] std::uint64_t fingerprint() const;

 private:
  friend class GraphBuilder;
  struct Storage;
  Graph() = default;

  std::shared_ptr<const Storage> storage_;
  std::uint32_t rank_ = 0;
  Vertex size_ = 0;
  std::uint64_t total_ = 0;
  std::span<const VertexId> ids_;
  std::span<const Home> homes_;
  std::span<const std::uint64_t> starts_;
  std::span<const Vertex> targets_;
  std::span<const double> weights_;
};

struct GraphKind {
  /// Otherwise each edge also leads back.
  bool directed = true;
  bool weighted = false;
};

/// Takes edges on any rank, and deals them out so that each rank has about as many. An edge that is given
/// twice is two edges.
class GraphBuilder {
 public:
  GraphBuilder(const Group& group, GraphKind kind);
  ~GraphBuilder();

  void add_edges(std::span<const Edge> edges);
  /// Only a vertex with no edges needs this.
  void add_vertices(std::span<const VertexId> ids);

  /// Collective. The same edges on the same ranks always give the same graph.
  [[nodiscard]] Graph build() &&;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Reads `source target [weight]` from lines, a table or a view, and rejects a malformed record with its file
/// and line. If `weighted`, that includes a negative weight.
void read_edges(Input& input, bool weighted, const std::function<void(std::span<const Edge>)>& take);

/// The same for one id a record.
void read_vertices(Input& input, const std::function<void(std::span<const VertexId>)>& take);

/// Collective. The graph of the task's inputs `edges` and, if it has one, `vertices`.
Graph read_graph(GangTask& task, GraphKind kind);

}  // namespace shoal
