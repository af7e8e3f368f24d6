#include "shoal/graph.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <numeric>
#include <variant>

#include "base/error.hpp"
#include "records/lanes.hpp"
#include "supersteps/checkpoint_file.hpp"
#include "supersteps/id_table.hpp"
#include "supersteps/partition.hpp"

namespace shoal {

using supersteps::Array;
using supersteps::IdTable;

namespace {

template <class Id>
struct Link {
  Id source;
  Id target;
};

template <class Id>
std::span<const Id> ends_of(const Array<Link<Id>>& links) {
  return {reinterpret_cast<const Id*>(links.data()), 2 * links.size()};
}

/// In ascending order, and each once.
std::vector<VertexId> absent_among(std::span<const VertexId> ids, const IdTable& table) {
  const Array<Vertex> found(ids.size());
  table.find_all(ids, found.data());
  std::vector<VertexId> absent;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (found[i] == IdTable::absent) absent.push_back(ids[i]);
  }
  std::ranges::sort(absent);
  absent.erase(std::ranges::unique(absent).begin(), absent.end());
  return absent;
}

}  // namespace

struct Graph::Storage {
  supersteps::Partition partition;
  IdTable numbers;
  Vertex size = 0;
  Array<VertexId> ids;
  Array<Home> homes;
  std::vector<std::uint64_t> known_of;
  Array<Vertex> known_to;
  std::vector<std::uint64_t> known_to_starts{0};
  Array<std::uint64_t> starts;
  Array<Vertex> targets;
  Array<double> weights;
};

std::optional<Vertex> Graph::find(VertexId id) const {
  const Vertex vertex = storage_->numbers.find(id);
  return vertex == IdTable::absent ? std::nullopt : std::optional(vertex);
}

std::uint32_t Graph::owner(VertexId id) const { return storage_->partition.owner(id); }

std::size_t Graph::known_of(std::uint32_t rank) const { return storage_->known_of[rank]; }

std::span<const Vertex> Graph::known_to(std::uint32_t rank) const {
  const Vertex* const all = storage_->known_to.data();
  return {all + storage_->known_to_starts[rank], all + storage_->known_to_starts[rank + 1]};
}

std::uint64_t Graph::fingerprint() const {
  std::uint64_t hash = 0;
  for (const ReadMemory part :
       {ReadMemory(ids_), ReadMemory(starts_), ReadMemory(targets_), ReadMemory(weights_)}) {
    hash = supersteps::stable_hash({static_cast<const char*>(part.data), part.bytes}, hash);
  }
  return hash;
}

struct GraphBuilder::State {
  using NarrowLinks = Array<Link<std::uint32_t>>;

  /// Ids are held in 32 bits until one needs more, which halves the memory that building goes through.
  void widen_for_range() {
    const auto* narrow = std::get_if<NarrowLinks>(&all_links);
    if (narrow == nullptr ||
        (range.least >= 0 && range.greatest <= std::numeric_limits<std::uint32_t>::max()))
      return;
    Array<Link<VertexId>> wide(narrow->size());
    std::ranges::transform(*narrow, wide.begin(),
                           [](auto link) { return Link<VertexId>{link.source, link.target}; });
    all_links = std::move(wide);
  }

  template <class Id>
  void add_links(Array<Link<Id>>& links, std::span<const Edge> edges) {
    const auto [directed, weighted] = kind;
    const std::size_t most = (directed ? 1 : 2) * edges.size();
    Link<Id>* link = links.extend(most).data();
    double* weight = weights.extend(weighted ? most : 0).data();
    for (const Edge& edge : edges) {
      const auto source = static_cast<Id>(edge.source);
      const auto target = static_cast<Id>(edge.target);
      *link++ = {source, target};
      if (weighted) *weight++ = edge.weight;
      if (directed || source == target) continue;
      *link++ = {target, source};
      if (weighted) *weight++ = edge.weight;
    }
    links.resize(static_cast<std::size_t>(link - links.data()));
    weights.resize(weighted ? links.size() : 0);
  }

  /// Brings each edge to the rank of its source.
  template <class Id>
  void deal_out(Array<Link<Id>>& links, supersteps::Partition& partition) {
    partition = {group, links.size() + vertices.size(), [&](std::uint64_t i) -> VertexId {
                   return i < links.size() ? links[i].source : vertices[i - links.size()];
                 }};
    const auto by_source = [&](std::size_t i) { return partition.owner(links[i].source); };
    if (kind.weighted) deal(group, weights, by_source);
    deal(group, links, by_source);
    deal(group, vertices, [&](std::size_t i) { return partition.owner(vertices[i]); });
  }

  /// Numbers the vertices that this rank knows, and learns the numbers that their own ranks gave the others.
  template <class Id>
  void number_vertices(const Array<Link<Id>>& links, Graph::Storage& graph) {
    IdTable& numbers = graph.numbers = IdTable(range, 2 * links.size() + vertices.size());
    numbers.add<Id>(ends_of(links));
    numbers.add(vertices);

    std::vector<VertexId> seen = numbers.sorted();
    std::vector<std::uint64_t> asked = graph.partition.counts_of(seen);
    const auto own = std::span(seen).first(std::exchange(asked[group.rank()], 0));
    const auto others = std::span(seen).subspan(own.size());
    VertexId* const first_own = seen.data() + std::reduce(asked.begin(), asked.begin() + group.rank());
    std::rotate(seen.data(), first_own, first_own + own.size());
    std::vector<std::uint64_t> answered(group.size());
    group.all_to_all(asked, answered);
    const Array<VertexId> questions(std::reduce(answered.begin(), answered.end()));
    group.all_to_all(others, questions, asked, answered);
    const auto unseen = absent_among(questions, numbers);
    numbers.add(unseen);

    const auto& ids = graph.ids = Array<VertexId>(seen.size() + unseen.size());
    std::ranges::copy(others, std::ranges::merge(own, unseen, ids.begin()).out);
    if (ids.size() >= IdTable::absent) {
      fail(Fault::failed, "rank {} has {} vertices and neighbours, over the limit of {}; use more tasks",
           group.rank(), ids.size(), IdTable::absent - 1);
    }
    graph.size = static_cast<Vertex>(ids.size() - others.size());
    numbers.number(ids);

    const Array<Graph::Home> answers(questions.size());
    numbers.find_all(questions, graph.known_to.extend(questions.size()).data());
    std::ranges::transform(graph.known_to, answers.begin(),
                           [&](Vertex vertex) { return Graph::Home{group.rank(), vertex}; });
    group.all_to_all(answers, graph.homes.extend(others.size()), answered, asked);
    std::partial_sum(answered.begin(), answered.end(), std::back_inserter(graph.known_to_starts));
    graph.known_of = std::move(asked);
  }

  /// A counting sort by source. Pairs of numbers take the place of the links.
  template <class Id>
  void list_edges(const Array<Link<Id>>& links, Graph::Storage& graph) const {
    using Pair = std::array<Vertex, 2>;
    constexpr std::size_t ahead = 16;  // Of the edges, for fetching what they lead to.
    char* const pairs = reinterpret_cast<char*>(links.data());
    // Counts start two places on, so that placing the edges turns them into the starts.
    graph.starts = Array<std::uint64_t>::zeroed(graph.size + std::size_t{2});
    std::uint64_t* const starts = graph.starts.data();
    const std::size_t count = links.size();
    std::array<Vertex, 2048> numbers;
    for (std::size_t first = 0; first < count; first += numbers.size() / 2) {
      const auto ends = ends_of(links).subspan(2 * first, std::min(numbers.size(), 2 * (count - first)));
      graph.numbers.find_all<Id>(ends, numbers.data());
      for (std::size_t i = 0; i < ends.size(); i += 2) {
        __builtin_prefetch(starts + numbers[std::min(i + 2 * ahead, ends.size() - 2)]);
        ++starts[numbers[i] + std::size_t{2}];
      }
      std::memcpy(pairs + first * sizeof(Pair), numbers.data(), ends.size() * sizeof(Vertex));
    }
    std::partial_sum(graph.starts.begin(), graph.starts.end(), starts);

    Vertex* const targets = graph.targets.extend(count + Graph::lookahead).data();
    std::fill_n(targets + count, Graph::lookahead, 0);
    graph.targets.resize(count);
    graph.weights.resize(weights.size());
    const auto source_at = [&](std::size_t i) { return records::load<Vertex>(pairs + i * sizeof(Pair)); };
    for (std::size_t i = 0; i < count; ++i) {
      if (i + 2 * ahead < count) {
        __builtin_prefetch(starts + source_at(i + 2 * ahead) + 1);
        __builtin_prefetch(targets + starts[source_at(i + ahead) + 1]);
      }
      const auto [source, target] = records::load<Pair>(pairs + i * sizeof(Pair));
      const std::uint64_t at = starts[source + 1]++;
      targets[at] = target;
      if (kind.weighted) graph.weights[at] = weights[i];
    }
    graph.starts.resize(graph.size + std::size_t{1});
  }

  Group group;
  GraphKind kind;
  supersteps::IdRange range;
  std::variant<NarrowLinks, Array<Link<VertexId>>> all_links;
  Array<double> weights;
  Array<VertexId> vertices;
};

GraphBuilder::GraphBuilder(const Group& group, GraphKind kind) : state_(new State{group, kind}) {}

GraphBuilder::~GraphBuilder() = default;

void GraphBuilder::add_edges(std::span<const Edge> edges) {
  State& state = *state_;
  // Apart, since comparing an edge's ends with each other would be a branch that nothing can predict.
  supersteps::IdRange sources = state.range;
  supersteps::IdRange targets = state.range;
  for (const Edge& edge : edges) {
    sources.add(edge.source);
    targets.add(edge.target);
  }
  state.range = {std::min(sources.least, targets.least), std::max(sources.greatest, targets.greatest)};
  state.widen_for_range();
  std::visit([&](auto& links) { state.add_links(links, edges); }, state.all_links);
}

void GraphBuilder::add_vertices(std::span<const VertexId> ids) {
  for (const VertexId id : ids) state_->range.add(id);
  state_->vertices.append(ids);
}

Graph GraphBuilder::build() && {
  const std::unique_ptr<State> state = std::move(state_);
  const auto storage = std::make_shared<Graph::Storage>();
  const Group& group = state->group;
  state->range = {group.reduced(state->range.least, Reduce::min),
                  group.reduced(state->range.greatest, Reduce::max)};
  state->widen_for_range();
  const auto build_from = [&](auto& links) {
    state->deal_out(links, storage->partition);
    state->number_vertices(links, *storage);
    state->list_edges(links, *storage);
  };
  std::visit(build_from, state->all_links);

  Graph graph;
  graph.storage_ = storage;
  graph.rank_ = group.rank();
  graph.size_ = storage->size;
  graph.total_ = group.reduced(std::uint64_t{storage->size}, Reduce::sum);
  graph.ids_ = storage->ids;
  graph.homes_ = storage->homes;
  graph.starts_ = storage->starts;
  graph.targets_ = storage->targets;
  graph.weights_ = storage->weights;
  return graph;
}

}  // namespace shoal
