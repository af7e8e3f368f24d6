#include "job/summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/counted.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace shoal::job {
namespace {

std::string width_in_words(const Width& width) {
  switch (width.rule) {
    case Width::Rule::listed:
      return "tasks as listed";
    case Width::Rule::inputs:
      return "tasks as its input has";
    case Width::Rule::automatic:
      return "tasks as the cluster and the data suggest";
    case Width::Rule::planned:
      return "tasks as its plan says";
    case Width::Rule::fixed:
      break;
  }
  return counted(width.tasks, "task");
}

std::string input_in_words(const BlockInput& input) {
  if (input.mode == BlockInput::Mode::share) return "its share";
  if (input.mode == BlockInput::Mode::partition) return "its partition";
  if (input.mode == BlockInput::Mode::chosen) return "a table";
  return input.partition == 0 ? "all records" : "samples";
}

std::string views_in_words(const files::Views& views) {
  if (views.empty()) return {};
  return views.one_a_task ? fmt::format(" through {} views", views.specs.size()) : " through a view";
}

std::string output_in_words(const files::Output& output) {
  return fmt::format("{} {}", output.kind == files::Output::Kind::dir ? "folder" : "file",
                     quote(output.path));
}

std::string quoted_list(const std::vector<std::string>& texts) {
  std::string list;
  for (const std::string& text : texts) list += " " + quote(text);
  return list;
}

std::string call_in_words(const OperatorCall& call) {
  std::string words = "apply " + call.name;
  for (const auto& [name, value] : call.options) words += fmt::format(" {}={}", name, quote(value));
  return words;
}

std::string step_in_words(const Step& step) {
  if (const auto* command = std::get_if<Command>(&step.action))
    return "run" + quoted_list(command->arguments);
  return call_in_words(std::get<OperatorCall>(step.action));
}

std::string sink_in_words(const Plan& plan, const Stage& stage, const Chain& chain) {
  if (const auto* output = std::get_if<files::Output>(&chain.sink))
    return "write " + output_in_words(*output) + views_in_words(output->views);
  if (std::holds_alternative<ToTerminal>(chain.sink)) return "print";
  if (chain.query && chain.query->plans()) return "store the plan";
  std::string words = std::holds_alternative<ToBlocks>(chain.sink) ? "keep blocks" : "store boundaries";
  if (stage.fanout.width_of) words += " for the tasks of " + quote(plan.stages[*stage.fanout.width_of].name);
  return words;
}

std::vector<std::string> query_in_words(const QueryStep& step) {
  if (!step.plans()) return step.query.explanation;
  std::vector<std::string> actions;
  for (const Table& table : step.query.tables) {
    if (!table.from_stage())
      actions.push_back("list" + quoted_list(table.input.patterns) + " as " + quote(table.name));
  }
  actions.push_back("plan " + quote(step.query.text));
  return actions;
}

void summarize_chain(const Plan& plan, const Stage& stage, const Chain& chain, StageSummary& summary) {
  summary.kind = "chain";
  if (const auto* files = std::get_if<FileSource>(&chain.source)) {
    summary.sources.push_back(
        {files->listing, files->sample ? "a sample of the files" : "its share of the files"});
  } else {
    for (const BlockInput& input : std::get<std::vector<BlockInput>>(chain.source)) {
      if (!is_query_round(plan.stages[input.stage]))
        summary.sources.push_back({input.stage, input_in_words(input)});
    }
  }
  if (stage.refined_by)
    summary.sources.push_back({*stage.refined_by, chain.query ? "its plan" : "boundaries"});
  if (chain.query) summary.actions = query_in_words(*chain.query);
  if (chain.gang_call) {
    for (const GangInput& input : chain.gang_call->inputs) {
      if (input.files) summary.sources.push_back({*input.listing, "its share of the files"});
    }
    summary.actions.push_back(call_in_words(chain.gang_call->call));
  }
  for (const Step& step : chain.steps) summary.actions.push_back(step_in_words(step));
  summary.actions.push_back(sink_in_words(plan, stage, chain));
}

std::string listing_in_words(const Listing& listing) {
  const files::Input& input = listing.input;
  std::string words = "list" + quoted_list(input.patterns);
  if (!input.format.empty()) words += " as " + printable(input.format);
  for (const auto& [name, value] : input.options)
    words += fmt::format(" {}={}", printable(name), quote(value));
  words += views_in_words(input.views);
  if (input.split.rule == files::Split::Rule::size)
    words += ", split every " + format_size(input.split.size_bytes);
  if (input.split.rule == files::Split::Rule::file) words += ", split by file";
  if (listing.goal.tasks != 0) words += ", for " + width_in_words({.tasks = listing.goal.tasks});
  return words;
}

std::vector<std::string> settings_in_words(const Stage& stage) {
  std::vector<std::string> settings;
  if (stage.gang) settings.emplace_back("all tasks as a gang");
  if (!stage.program.empty()) settings.push_back("program " + quote(stage.program));
  if (!stage.profile.empty()) settings.push_back("profile " + quote(stage.profile));
  if (!stage.resources.empty()) settings.push_back(format_resources(stage.resources));
  for (const auto& [name, value] : stage.labels)
    settings.push_back("label " + quote(fmt::format("{}={}", name, value)));
  if (stage.retries != 0) settings.push_back(fmt::format("retries {}", stage.retries));
  if (!stage.rerun) settings.emplace_back("no rerun");
  if (stage.time_limit) settings.push_back("time limit " + format_duration(*stage.time_limit));
  return settings;
}

}  // namespace

StageSummary summarize(const Plan& plan, const Stage& stage) {
  StageSummary summary{.width = width_in_words(stage.width), .settings = settings_in_words(stage)};
  if (const auto* chain = std::get_if<Chain>(&stage.work)) {
    summarize_chain(plan, stage, *chain, summary);
  } else if (const auto* listing = std::get_if<Listing>(&stage.work)) {
    summary.kind = "listing";
    summary.actions.push_back(listing_in_words(*listing));
  } else if (const auto* commit = std::get_if<Commit>(&stage.work)) {
    summary.kind = "commit";
    for (const StagedOutput& staged : commit->outputs)
      summary.actions.push_back("publish " + output_in_words(staged.output));
  } else {
    summary.kind = "discard";
    if (!std::get<Discard>(stage.work).outputs.empty())
      summary.actions.emplace_back("remove unpublished output, only if the job fails or is cancelled");
    if (std::ranges::any_of(plan.stages, gang_call_of)) summary.actions.emplace_back("remove checkpoints");
  }
  return summary;
}

}  // namespace shoal::job
