// What a running job says of itself: its status, and why it waits.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "scheduler/job_run.hpp"
#include "scheduler/stage_kinds.hpp"

namespace shoal::scheduler {
namespace {

std::string leftovers_in_words(const job::Plan& plan) {
  const bool staged = !std::get<job::Discard>(plan.stages.back().work).outputs.empty();
  const bool checkpoints = std::ranges::any_of(plan.stages, job::gang_call_of);
  return fmt::format("{}{}{}", staged ? "the hidden .shoal-staging folder beside its output" : "",
                     staged && checkpoints ? ", and " : "",
                     checkpoints ? "any hidden .shoal-checkpoints folder in its working folder" : "");
}

std::string no_worker_for(const std::string& account) {
  return fmt::format(
      "its tasks run under the Unix account {}, and no worker was started as root or as that account",
      quote(account));
}

std::vector<StageIndex> predecessors_of(const job::Stage& stage) {
  auto stages = job::sources_of(stage);
  stages.insert(stages.end(), stage.after.begin(), stage.after.end());
  std::ranges::sort(stages);
  stages.erase(std::ranges::unique(stages).begin(), stages.end());
  return stages;
}

/// The size of the files that a stage reads. All tables of a query count for its planning.
std::uint64_t file_bytes_of(const JobGraph& graph, StageIndex stage) {
  const auto found_by = [&](StageIndex lister) {
    return graph[lister].refinement ? graph[lister].refinement->input_bytes : 0;
  };
  const auto& plan = graph.plan().stages[stage];
  if (const auto* query = job::query_of(plan)) return query->plans() ? found_by(stage) : 0;
  if (const auto* call = job::gang_call_of(plan)) {
    std::uint64_t bytes = 0;
    for (const auto& input : call->inputs)
      bytes += input.files && input.listing ? found_by(*input.listing) : 0;
    return bytes;
  }
  const auto listing = job::listing_of(plan);
  return listing && !refines(plan) ? found_by(*listing) : 0;
}

}  // namespace

JobStatus JobRun::outline() const {
  return {.id = id_,
          .name = graph_.plan().name,
          .user = user_,
          .queue = std::string(queue()),
          .state = state(),
          .sync = sync_};
}

JobStatus JobRun::status() const {
  const auto& plan = graph_.plan();
  JobStatus status = outline();
  if (status.state == JobState::failed) status.failure = graph_.failure();
  if (status.state == JobState::cancelled) status.failure = Error(Fault::failed, "the job was cancelled");
  if (status.failure && left_staged_) {
    status.failure = Error(status.failure->fault(),
                           fmt::format("{}\nno worker is up to remove what its tasks wrote; delete {}",
                                       status.failure->what(), leftovers_in_words(plan)));
  }
  if (!ended_) status.waiting = obstacle(false).value_or("");
  for (StageIndex index = 0; index < plan.stages.size(); ++index) {
    const auto& stage = graph_[index];
    if (does<job::Discard>(plan.stages[index]) && !stage.started) continue;
    if (job::is_query_round(plan.stages[index]) && (stage.skipped || stage.tasks == 0)) continue;
    status.stages.push_back(status_of(index));
  }
  return status;
}

JobStatus::Stage JobRun::status_of(StageIndex index) const {
  const auto& plan = graph_.plan().stages[index];
  const auto& stage = graph_[index];
  JobStatus::Stage status{.name = plan.name,
                          .tasks = stage.tasks,
                          .done = stage.succeeded && !stage.wanted ? stage.tasks : stage.finished.size(),
                          .output_bytes = stage.output_bytes,
                          .busy = stage.busy,
                          .housekeeping = is_housekeeping(plan),
                          .index = index,
                          .inputs = predecessors_of(plan),
                          .file_bytes = file_bytes_of(graph_, index),
                          .figures = figures_.empty() ? StageFigures{} : figures_[index]};
  // A planning stage's input is its query's tables, which include the blocks that it looks at.
  if (const auto* query = job::query_of(plan); query != nullptr && query->plans())
    status.figures.block_bytes_read = 0;
  if (const auto active = active_.find(index); active != active_.end()) {
    status.running = active->second.leases.size();
    for (const auto lease : active->second.leases) status.figures.add(leases_.at(lease));
  }
  return status;
}

std::vector<OpenLease> JobRun::open_leases() const {
  std::vector<OpenLease> open;
  for (const auto& [id, held] : leases_) {
    if (!held.lease.tasks.empty()) open.push_back({held.lease, held.since});
  }
  return open;
}

std::optional<std::string> JobRun::obstacle(bool any_stage) const {
  // A stage's helpers come before it and share its labels, so the stages that the user wrote are asked first.
  for (const bool helpers : {false, true}) {
    for (StageIndex stage = 0; stage < charges_.size(); ++stage) {
      const auto& plan = graph_.plan().stages[stage];
      if (is_housekeeping(plan) != helpers || !(any_stage || graph_.runnable(stage))) continue;
      if (auto why = obstacle_to(stage)) return why;
    }
  }
  return {};
}

std::optional<std::string> JobRun::obstacle_to(StageIndex stage) const {
  const auto demand = demand_of(stage);
  auto why = cluster_.allocator.why_impossible(handle_, demand);
  if (!why && demand.gang) why = cluster_.allocator.why_impossible(demand, known_width(graph_, stage));
  if (!why) return {};
  if (!account_.empty() && !cluster_.any_can_run_as(account_)) why = no_worker_for(account_);
  return fmt::format("stage {} cannot run: {}", quote(demand.name), *why);
}

std::string JobRun::explain() const {
  if (graph_.abandoned()) return "The job is ending: its tasks are being stopped and their files removed.\n";
  if (graph_.finished()) return "All tasks have finished, and the job's output is being read.\n";
  if (!account_.empty() && !cluster_.any_can_run_as(account_))
    return fmt::format("The job waits: {}.\n", no_worker_for(account_));
  auto text = cluster_.allocator.explain(handle_);
  for (const auto& [stage, active] : active_) {
    const auto& plan = graph_.plan().stages[stage];
    if (graph_[stage].breaking_up) {
      text += fmt::format("stage {} is a gang, of which a rank has failed; the others are being stopped\n",
                          quote(plan.name));
    }
    if (!plan.gang || active.leases.empty() || graph_[stage].pending.empty()) continue;
    text += fmt::format("stage {} is a gang, and starts again once its ranks have stopped; {} still run\n",
                        quote(plan.name), active.leases.size());
  }
  if (!text.empty()) return text;
  return fmt::format(
      "Nothing waits for room. Tasks running: {}. Later stages start when those before them finish.\n",
      leases_.size());
}

}  // namespace shoal::scheduler
