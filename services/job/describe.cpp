#include "job/describe.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "job/summary.hpp"

namespace shoal::job {
namespace {

/// The inside of a Graphviz string.
std::string escape_for_dot(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
    if (c == '&') escaped += "amp;";
  }
  return escaped;
}

nlohmann::ordered_json stage_as_json(const Plan& plan, const Stage& stage) {
  using Json = nlohmann::ordered_json;
  const StageSummary summary = summarize(plan, stage);
  Json reads = Json::array();
  for (const auto& source : summary.sources)
    reads.push_back({{"stage", plan.stages[source.stage].name}, {"what", source.what}});
  Json after = Json::array();
  for (const StageIndex awaited : stage.after) after.push_back(plan.stages[awaited].name);
  return {{"name", stage.name},
          {"kind", summary.kind},
          {"tasks", stage.width.rule == Width::Rule::fixed ? Json(stage.width.tasks) : Json()},
          {"reads", reads},
          {"after", after},
          {"actions", summary.actions},
          {"settings", summary.settings}};
}

}  // namespace

std::string describe_text(const Plan& plan) {
  std::string text = fmt::format("job {}", quote(plan.name));
  if (!plan.queue.empty()) text += fmt::format(", queue {}", quote(plan.queue));
  if (plan.priority != 0) text += fmt::format(", priority {}", plan.priority);
  text += '\n';
  for (const Stage& stage : plan.stages) {
    if (is_query_round(stage)) continue;
    const StageSummary summary = summarize(plan, stage);
    text += fmt::format("\n{}: {}\n", stage.name, summary.width);
    if (!summary.settings.empty()) text += fmt::format("  with {}\n", fmt::join(summary.settings, ", "));
    for (const StageIndex awaited : stage.after)
      text += fmt::format("  wait for {}\n", quote(plan.stages[awaited].name));
    for (const auto& source : summary.sources) {
      text += fmt::format("  read {} from {}\n", source.what, quote(plan.stages[source.stage].name));
    }
    for (const std::string& action : summary.actions) text += fmt::format("  {}\n", action);
  }
  return printable(text);
}

std::string describe_json(const Plan& plan) {
  using Json = nlohmann::ordered_json;
  Json stages = Json::array();
  for (const Stage& stage : plan.stages) {
    if (!is_query_round(stage)) stages.push_back(stage_as_json(plan, stage));
  }
  const Json all{{"name", plan.name},
                 {"queue", plan.queue.empty() ? Json() : Json(plan.queue)},
                 {"priority", plan.priority},
                 {"stages", stages}};
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string describe_dot(const Plan& plan) {
  std::string dot = fmt::format("digraph \"{}\" {{\n  node [shape=box];\n", escape_for_dot(plan.name));
  for (StageIndex index = 0; index < plan.stages.size(); ++index) {
    const Stage& stage = plan.stages[index];
    if (is_query_round(stage)) continue;
    const StageSummary summary = summarize(plan, stage);
    std::string label = fmt::format("{}\\n{}\\n", escape_for_dot(stage.name), summary.width);
    for (const std::string& action : summary.actions) label += escape_for_dot(action) + "\\l";
    dot += fmt::format("  s{} [label=\"{}\"];\n", index, label);
    for (const auto& source : summary.sources)
      dot += fmt::format("  s{} -> s{} [label=\"{}\"];\n", source.stage, index, source.what);
    for (const StageIndex awaited : stage.after)
      dot += fmt::format("  s{} -> s{} [style=dashed];\n", awaited, index);
  }
  return dot + "}\n";
}

}  // namespace shoal::job
