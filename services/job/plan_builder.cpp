#include "job/plan_builder.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "job/draft.hpp"

namespace shoal::job {

Stage discard_stage(std::vector<StagedOutput> outputs, Labels labels) {
  // It takes no core, so that a cancelled job cleans up even while the cluster is full.
  return {.name = "discard",
          .work = Discard{std::move(outputs)},
          .resources = {{"cpu", 0}},
          .labels = std::move(labels)};
}

PlanBuilder::PlanBuilder(const Job& job)
    : plan_{.name = job.name, .queue = job.queue, .priority = job.priority} {}

StageIndex PlanBuilder::add(Stage stage) {
  const auto index = static_cast<StageIndex>(plan_.stages.size());
  if (index == max_physical_stages) {
    fail(Fault::invalid, "the job needs more than {} physical stages, of which a query takes {}; split it",
         max_physical_stages, query_rounds + 2);
  }
  const std::string wanted = stage.name;
  while (!name_uses_.emplace(stage.name, 1).second)
    stage.name = fmt::format("{}#{}", wanted, ++name_uses_[wanted]);

  std::ranges::sort(stage.after);
  stage.after.erase(std::ranges::unique(stage.after).begin(), stage.after.end());

  for (const BlockInput& input : block_inputs(stage)) {
    if (input.mode != BlockInput::Mode::partition) continue;
    Stage& producer = plan_.stages[input.stage];
    producer.fanout.width_of = index;
    if (producer.refined_by && query_of(producer) == nullptr)
      plan_.stages[*producer.refined_by].fanout.width_of = index;
  }
  plan_.stages.push_back(std::move(stage));
  return index;
}

void PlanBuilder::publish_at_end(StageIndex writer, const JobStage& owner) {
  final_outputs_.push_back(note_output(writer, owner));
}

StageIndex PlanBuilder::publish_early(StageIndex writer, const JobStage& owner) {
  Stage commit = helper_stage(owner, "commit");
  commit.work = Commit{{note_output(writer, owner)}};
  commit.after = {writer};
  return add(std::move(commit));
}

Plan PlanBuilder::finish() && {
  if (!final_outputs_.empty()) {
    Stage commit = helper_stage(*first_writer_, "commit");
    commit.name = "commit";
    commit.work = Commit{std::move(final_outputs_)};
    commit.after = unread_stages();
    add(std::move(commit));
  }
  const auto gang = std::ranges::find_if(plan_.stages, gang_call_of);
  if (!outputs_.empty() || gang != plan_.stages.end()) {
    add(discard_stage(std::move(outputs_), first_writer_ != nullptr ? first_writer_->labels : gang->labels));
  }
  return std::move(plan_);
}

StagedOutput PlanBuilder::note_output(StageIndex writer, const JobStage& owner) {
  if (first_writer_ == nullptr) first_writer_ = &owner;
  return outputs_.emplace_back(StagedOutput{writer, std::get<files::Output>(chain(writer).sink)});
}

std::vector<StageIndex> PlanBuilder::unread_stages() const {
  std::vector<bool> is_read(plan_.stages.size());
  for (const Stage& reader : plan_.stages) {
    for (const StageIndex source : sources_of(reader)) is_read[source] = true;
  }
  std::vector<StageIndex> unread;
  for (StageIndex index = 0; index < is_read.size(); ++index) {
    if (!is_read[index]) unread.push_back(index);
  }
  return unread;
}

}  // namespace shoal::job
