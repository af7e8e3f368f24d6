#include "operators/catalog.hpp"

#include <cassert>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "operators/gangs.hpp"
#include "operators/steps.hpp"
#include "shoal/options.hpp"

namespace shoal::operators {
namespace {

using job::Exchange;
using job::Expansion;
using job::OperatorCall;
using job::OperatorStep;
using job::Shuffle;

constexpr RecordFormat text_lines{};

Options on_whole_records(Options options) {
  options.emplace("whole_records", "true");
  return options;
}

Shuffle hash_shuffle(Options options, RecordFormat records) {
  return {.partition = {{"exchange.hash", std::move(options)}, records}};
}

Shuffle range_shuffle(const Options& options, RecordFormat records) {
  return {.partition = {{"exchange.range", options}, records},
          .sampling = job::Sampling{.sample = {{"sample"}, records},
                                    .bounds_from_samples = {{"bounds.samples", options}, text_lines},
                                    .bounds_from_files = {{"bounds.records", options}, text_lines}}};
}

OperatorStep holding_step(OperatorCall call, RecordFormat output) {
  return {.call = std::move(call), .output = output, .holds_memory = true};
}

OperatorStep sorting_step(OperatorCall call, RecordFormat records) {
  return {.call = std::move(call), .output = records, .holds_memory = true, .only_sorts = true};
}

Expansion combining(const std::string& name, RecordFormat output, Options exchange_options = {}) {
  return {.partial = {holding_step({name + ".partial"}, output)},
          .shuffle = hash_shuffle(std::move(exchange_options), output),
          .main = {holding_step({name}, output)}};
}

class BuiltInCatalog final : public job::Catalog {
 public:
  [[nodiscard]] std::vector<std::string> names() const override {
    return {"words", "count", "sum", "distinct", "grep", "sort", "range", "stats"};
  }

  [[nodiscard]] std::vector<std::string> option_names(const std::string& name) const override {
    return options_of(name);
  }

  [[nodiscard]] Expansion expand(const OperatorCall& call, RecordFormat input) const override {
    const std::string& name = call.name;
    prepare(name, call.options);  // Wrong options are refused now, before any task runs.
    if (input.fixed() && (name == "words" || name == "sum")) {
      fail(Fault::invalid, "operator {} reads lines, but its input has fixed-size records", quote(name));
    }
    if (name == "range") return {.input = Expansion::Input::refused, .main = {{call, text_lines}}};
    if (name == "stats") {
      return {.input = Expansion::Input::elements,
              .partial = {{.call = {"stats.partial"}, .row_use = job::RowUse::reads}},
              .shuffle = hash_shuffle({}, text_lines),
              .main = {{call, text_lines}},
              .gives_pairs = true};
    }
    if (name == "count" || name == "sum") {
      Expansion expansion = combining(name, text_lines);
      expansion.partial.front().row_use = job::RowUse::derives;
      expansion.gives_pairs = true;
      return expansion;
    }
    if (name == "distinct") return combining(name, input, on_whole_records({}));
    if (name == "sort") {
      return {.shuffle = range_shuffle(on_whole_records(call.options), input),
              .main = {sorting_step(call, input)},
              .holds_input = true,
              .parses_numbers = flag_option(call.options, "numeric")};
    }
    if (name == "grep")
      return {.main = {{call, input}}, .main_for_rows = {{{"grep.rows", call.options}, input}}};
    return {.main = {{.call = call, .output = input, .row_use = job::RowUse::reads}}};
  }

  [[nodiscard]] const GangRegistry& gangs() const override { return built_in_gangs(); }

  [[nodiscard]] Shuffle shuffle(Exchange exchange, RecordFormat records) const override {
    if (exchange == Exchange::hash) return hash_shuffle({}, records);
    if (exchange == Exchange::range) return range_shuffle({}, records);
    assert(exchange == Exchange::rebalance);
    return {.partition = {{"exchange.rebalance"}, records}};
  }

  [[nodiscard]] OperatorStep sorter(RecordFormat records) const override {
    return sorting_step({"sort"}, records);
  }
};

}  // namespace

const job::Catalog& catalog() {
  static const BuiltInCatalog instance;
  return instance;
}

}  // namespace shoal::operators
