#include "operators/registry.hpp"

#include <algorithm>
#include <array>
#include <cassert>

#include "base/error.hpp"
#include "base/text.hpp"
#include "operators/steps.hpp"

namespace shoal::operators {
namespace {

struct StepDefinition {
  std::string_view name;
  Operator (*prepare)(const Options&);
  std::array<std::string_view, 3> options{};
};

constexpr std::array<std::string_view, 3> range_options{"whole_records", "numeric", "reverse"};

constexpr auto step_definitions = std::to_array<StepDefinition>({
    {"words", prepare_words, {"pattern", "lower"}},
    {"grep", prepare_grep, {"pattern", "invert"}},
    {"grep.rows", prepare_row_grep, {"pattern", "invert"}},
    {"sort", prepare_sort, {"numeric", "reverse"}},
    {"range", prepare_range, {"count"}},
    {"count.partial", prepare_partial_count},
    {"count", prepare_final_count},
    {"sum.partial", prepare_partial_sum},
    {"sum", prepare_final_sum},
    {"distinct.partial", prepare_partial_distinct},
    {"distinct", prepare_final_distinct},
    {"stats.partial", prepare_partial_stats},
    {"stats", prepare_final_stats},
    {"exchange.hash", prepare_hash_exchange, {"whole_records"}},
    {"exchange.rebalance", prepare_rebalance_exchange},
    {"exchange.range", prepare_range_exchange, range_options},
    {"sample", prepare_sample},
    {"bounds.samples", prepare_bounds_from_samples, range_options},
    {"bounds.records", prepare_bounds_from_records, range_options},
});

const StepDefinition& definition_of(std::string_view step) {
  const auto* found = std::ranges::find(step_definitions, step, &StepDefinition::name);
  assert(found != step_definitions.end());
  return *found;
}

}  // namespace

std::vector<std::string> options_of(std::string_view step) {
  const auto& options = definition_of(step).options;
  return {options.begin(), std::ranges::find(options, std::string_view())};
}

Operator prepare(std::string_view step, const Options& options) {
  const std::vector<std::string> known = options_of(step);
  for (const auto& [name, value] : options) {
    if (std::ranges::find(known, name) == known.end()) {
      fail(Fault::invalid, "operator {} has no option {}{}", quote(step), quote(name), suggest(name, known));
    }
  }
  return definition_of(step).prepare(options);
}

OperatorRegistry built_in() {
  OperatorRegistry registry;
  for (const StepDefinition& step : step_definitions) {
    registry.emplace(step.name,
                     [name = step.name](const Options& options) { return prepare(name, options); });
  }
  return registry;
}

}  // namespace shoal::operators
