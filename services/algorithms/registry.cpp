// The algorithms as operators: their options, inputs and output.

#include "algorithms/registry.hpp"

#include <fmt/compile.h>

#include <charconv>
#include <chrono>
#include <cmath>

#include "algorithms/graph_algorithms.hpp"
#include "algorithms/logistic_regression.hpp"

namespace shoal::algorithms {
namespace {

/// In whole blocks, which is quicker than `emit` for each line.
template <class Value>
void emit_values(GangTask& task, const Graph& graph, const std::vector<Value>& values) {
  constexpr std::size_t lines_a_block = 8192;
  constexpr std::size_t most_line_bytes = 48;
  std::vector<char> block(lines_a_block * most_line_bytes + padding_bytes);
  for (Vertex vertex = 0; vertex < graph.size();) {
    char* end = block.data();
    for (std::size_t line = 0; line < lines_a_block && vertex < graph.size(); ++line, ++vertex) {
      end = std::isinf(values[vertex])
                ? fmt::format_to(end, FMT_COMPILE("{}\tInfinity\n"), graph.id(vertex))
                : fmt::format_to(end, FMT_COMPILE("{}\t{}\n"), graph.id(vertex), values[vertex]);
    }
    task.output().put_block({.bytes = {block.data(), end}});
  }
}

[[noreturn]] void refuse_option(const Options& options, std::string_view name, std::string_view wanted) {
  throw Error(Fault::invalid, fmt::format(R"(option "{}" must be {}, not "{}")", name, wanted,
                                          text_option(options, name).value_or("")));
}

bool is_directed(const Options& options) { return flag_option(options, "directed", true); }

VertexId source_of(const Options& options) {
  const auto text = text_option(options, "source");
  if (!text) throw Error(Fault::invalid, R"(option "source" is missing; it names the vertex to start from)");
  VertexId id = 0;
  const auto [end, error] = std::from_chars(text->begin(), text->end(), id);
  if (error != std::errc() || end != text->end())
    refuse_option(options, "source", "a vertex, which is a whole number");
  return id;
}

PathSettings path_settings(const GangTask& task) { return {source_of(task.options()), task.memory_bytes()}; }

PageRankSettings page_rank_settings(const Options& options) {
  PageRankSettings settings;
  settings.damping = number_option(options, "damping", settings.damping);
  if (options.contains("iterations")) settings.iterations = count_option(options, "iterations");
  if (settings.damping < 0 || settings.damping > 1 || (settings.damping == 1 && !settings.iterations)) {
    refuse_option(options, "damping", R"(from 0 to 1, and below 1 without "iterations")");
  }
  return settings;
}

std::uint64_t propagations(const Options& options) { return count_option(options, "iterations", 10); }

void run_bfs(GangTask& task) {
  const Graph graph = read_graph(task, {.directed = is_directed(task.options())});
  Checkpoints checkpoints(task, "bfs");
  emit_values(task, graph, depths(task.group(), graph, path_settings(task), checkpoints));
}

void run_sssp(GangTask& task) {
  const Graph graph = read_graph(task, {.directed = is_directed(task.options()), .weighted = true});
  Checkpoints checkpoints(task, "sssp");
  emit_values(task, graph, distances(task.group(), graph, path_settings(task), checkpoints));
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
    if (c <= 0) refuse_option(options, "c", "above 0");
    count_option(options, "columns");
  }

  double c;
  bool bias;
  std::uint64_t iterations;
};

void depend_on_samples(Checkpoints& checkpoints, const Samples& samples) {
  checkpoints.depend_on(samples.signs);
  const auto depend_on_rows = [&]<class Rows>(const Rows& rows) {
    if constexpr (std::is_same_v<Rows, Samples::Sparse>) {
      for (const ReadMemory part : {ReadMemory(rows.starts), {rows.features}, {rows.values}})
        checkpoints.depend_on(part);
    } else {
      checkpoints.depend_on(rows);
    }
  };
  std::visit(depend_on_rows, samples.rows);
}

void run_logistic_regression(GangTask& task) {
  const FitSettings settings(task.options());
  const Group& group = task.group();
  const Samples samples = read_samples(task, settings.bias);
  const std::uint64_t rows = group.reduced(samples.signs.size(), Reduce::sum);
  if (rows == 0) throw Error(Fault::failed, "the input has no rows to learn from");
  const Loss loss = loss_of(group, samples);
  Checkpoints checkpoints(task, "logistic_regression");
  depend_on_samples(checkpoints, samples);

  group.barrier();  // So that the time holds no other rank's reading.
  const auto start = std::chrono::steady_clock::now();
  const Minimum fit = fit_logistic(group, loss, settings.c, settings.iterations, checkpoints);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  if (group.rank() != 0) return;
  task.log(
      fmt::format("logistic_regression {} after {} passes over {} rows in {:.4f} s, with objective {:.9g}",
                  fit.converged ? "converged" : "stopped short of the minimum", fit.evaluations, rows,
                  time.count(), fit.value));
  for (std::size_t feature = 0; feature < samples.features; ++feature) {
    if (feature != samples.bias_feature)
      task.emit(fmt::format("{}\t{}", samples.name_of(feature), fit.point[feature]));
  }
  if (settings.bias) task.emit(fmt::format("bias\t{}", fit.point[samples.bias_feature]));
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
