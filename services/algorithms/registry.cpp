// The algorithms as operators: their options, inputs and output.

#include "algorithms/registry.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <cmath>

#include "algorithms/graph_algorithms.hpp"
#include "algorithms/logistic_regression.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "records/writer.hpp"
#include "supersteps/fields.hpp"

namespace shoal::algorithms {
namespace {

template <class Value>
void emit_values(GangTask& task, const Graph& graph, const std::vector<Value>& values) {
  constexpr std::size_t most_line_bytes = 64;
  records::Writer writer(task.output());
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    char* const line = writer.reserve(most_line_bytes);
    writer.commit(std::isinf(values[vertex])
                      ? fmt::format_to(line, FMT_COMPILE("{}\tInfinity\n"), graph.id(vertex))
                      : fmt::format_to(line, FMT_COMPILE("{}\t{}\n"), graph.id(vertex), values[vertex]));
  }
  writer.flush();
}

bool is_directed(const Options& options) { return flag_option(options, "directed", true); }

VertexId source_of(const Options& options) {
  const auto text = text_option(options, "source");
  if (!text) fail(Fault::invalid, R"(option "source" is missing; it names the vertex to start from)");
  const auto id = supersteps::integer_in(*text);
  if (!id)
    fail(Fault::invalid, R"(option "source" must be a vertex, which is a whole number, not {})",
         quote(*text));
  return *id;
}

PageRankSettings page_rank_settings(const Options& options) {
  PageRankSettings settings;
  settings.damping = number_option(options, "damping", settings.damping);
  if (options.contains("iterations")) settings.iterations = count_option(options, "iterations");
  if (settings.damping < 0 || settings.damping > 1 || (settings.damping == 1 && !settings.iterations)) {
    fail(Fault::invalid, R"(option "damping" must be from 0 to 1, and below 1 without "iterations", not {})",
         settings.damping);
  }
  return settings;
}

std::uint64_t propagations(const Options& options) { return count_option(options, "iterations", 10); }

void run_bfs(GangTask& task) {
  const Graph graph = read_graph(task, {.directed = is_directed(task.options())});
  Checkpoints checkpoints(task, "bfs");
  emit_values(task, graph, depths(task.group(), graph, source_of(task.options()), checkpoints));
}

void run_sssp(GangTask& task) {
  const Graph graph = read_graph(task, {.directed = is_directed(task.options()), .weighted = true});
  Checkpoints checkpoints(task, "sssp");
  emit_values(task, graph, distances(task.group(), graph, source_of(task.options()), checkpoints));
}

void run_pagerank(GangTask& task) {
  const Graph graph = read_graph(task, {.directed = is_directed(task.options())});
  Checkpoints checkpoints(task, "pagerank");
  emit_values(task, graph, page_ranks(task.group(), graph, page_rank_settings(task.options()), checkpoints));
}

void run_wcc(GangTask& task) {
  const Graph graph = read_graph(task, {});
  emit_values(task, graph, components(task.group(), graph));
}

void run_cdlp(GangTask& task) {
  const Graph graph = read_graph(task, {.directed = false});
  Checkpoints checkpoints(task, "cdlp");
  emit_values(task, graph, communities(task.group(), graph, propagations(task.options()), checkpoints));
}

void run_lcc(GangTask& task) {
  Clustering clustering(task.group(), is_directed(task.options()));
  read_edges(task.input("edges"), /*weighted=*/false, [&](auto edges) { clustering.add_edges(edges); });
  if (Input* vertices = task.find_input("vertices")) {
    read_vertices(*vertices, [&](auto ids) { clustering.add_vertices(ids); });
  }
  const auto [graph, coefficients] = std::move(clustering).finish();
  emit_values(task, graph, coefficients);
}

struct FitSettings {
  explicit FitSettings(const Options& options)
      : c(number_option(options, "c", 1)),
        bias(flag_option(options, "bias", true)),
        iterations(count_option(options, "iterations", 10'000)) {
    if (c <= 0) fail(Fault::invalid, R"(option "c" must be above 0, not {})", c);
    count_option(options, "columns");
  }

  double c;
  bool bias;
  std::uint64_t iterations;
};

std::unique_ptr<Samples> read_samples(GangTask& task, bool bias) {
  Input& input = task.input();
  const Input::Shape& shape = input.shape();
  if (shape.element || shape.delimiter) return read_dense_samples(task.group(), input, bias, task.options());
  if (shape.records.fixed()) fail(Fault::invalid, "rows cannot be read from fixed-size records; give a view");
  return read_sparse_samples(task.group(), input, bias);
}

void run_logistic_regression(GangTask& task) {
  const FitSettings settings(task.options());
  const Group& group = task.group();
  const auto samples = read_samples(task, settings.bias);
  const std::uint64_t rows = group.reduced(samples->rows(), Reduce::sum);
  if (rows == 0) fail(Fault::failed, "the input has no rows to learn from");

  Checkpoints checkpoints(task, "logistic_regression");
  const Time start = Time::clock::now();
  const Minimum fit = fit_logistic(group, *samples, settings.c, settings.iterations, checkpoints);
  if (group.rank() != 0) return;
  fmt::print(stderr,
             "logistic_regression {} after {} passes over {} rows in {:.4f} s, with objective {:.9g}\n",
             fit.converged ? "converged" : "stopped short of the minimum", fit.evaluations, rows,
             to_seconds(Time::clock::now() - start), fit.value);
  for (std::size_t feature = 0; feature < fit.point.size(); ++feature) {
    if (feature != samples->bias_feature())
      task.emit(fmt::format("{}\t{}", samples->name_of(feature), fit.point[feature]));
  }
  if (settings.bias) task.emit(fmt::format("bias\t{}", fit.point[samples->bias_feature()]));
}

using Check = std::function<void(const Options&)>;

GangOperator graph_operator(void (*run)(GangTask&), std::vector<std::string> options = {}, Check check = {}) {
  options.insert(options.begin(), "directed");
  return {.inputs = {{"edges"}, {"vertices", /*required=*/false}},
          .options = std::move(options),
          .check =
              [check = std::move(check)](const Options& given) {
                is_directed(given);
                if (check) check(given);
              },
          .gives_pairs = true,
          .run = run};
}

GangOperator with_checkpoints(GangOperator definition) {
  definition.options.insert(definition.options.end(), {"checkpoint_every", "checkpoint_dir"});
  definition.check = [check = std::move(definition.check)](const Options& given) {
    check(given);
    CheckpointPolicy::of(given);
  };
  return definition;
}

}  // namespace

GangRegistry built_in() {
  return {
      {"bfs", with_checkpoints(graph_operator(run_bfs, {"source"}, source_of))},
      {"sssp", with_checkpoints(graph_operator(run_sssp, {"source"}, source_of))},
      {"pagerank",
       with_checkpoints(graph_operator(run_pagerank, {"iterations", "damping"}, page_rank_settings))},
      {"wcc", graph_operator(run_wcc)},
      {"cdlp", with_checkpoints(graph_operator(run_cdlp, {"iterations"}, propagations))},
      {"lcc", graph_operator(run_lcc)},
      {"logistic_regression", with_checkpoints({.options = {"c", "bias", "iterations", "label", "columns"},
                                                .check = [](const Options& given) { FitSettings{given}; },
                                                .gives_pairs = true,
                                                .run = run_logistic_regression})},
  };
}

}  // namespace shoal::algorithms
