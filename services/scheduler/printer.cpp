#include "scheduler/printer.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "scheduler/stage_kinds.hpp"

namespace shoal::scheduler {

Printer::Printer(JobId job, const job::Plan& plan, bool once) : job_(job), once_(once) {
  for (StageIndex stage = 0; stage < plan.stages.size(); ++stage) {
    if (ends_in<job::ToTerminal>(plan.stages[stage])) stages_.push_back(stage);
  }
}

std::optional<Pull> Printer::pull(JobGraph& graph) {
  if (asking_) return {};
  idle_ = true;
  for (; !finished(); ++position_, next_task_ = 0) {
    const auto& stage = graph[stages_[position_]];
    // Until then a query may be planned again.
    if (job::query_of(graph.plan().stages[stages_[position_]]) != nullptr && !stage.succeeded) return {};
    // Until then a gang may start again.
    if (graph.plan().stages[stages_[position_]].gang && !stage.complete()) {
      fail_if_cut_short(graph);
      return {};
    }
    const auto run = stage.finished.first_within({next_task_, stage.tasks});
    const auto done_end = run && run->range.first == next_task_ ? run->range.end : next_task_;
    auto output = stage.outputs.lower_bound(next_task_);
    const auto end = stage.outputs.lower_bound(done_end);
    if (output == end) {
      if (!stage.complete()) return {};
      graph.mark_printed(stages_[position_], stage.tasks);
      continue;
    }
    idle_ = false;
    if (!reader_has_room_) return {};

    asked_ = {output->second.worker,
              asked_.id + 1,
              {.stage = {job_, stages_[position_]},
               .tasks = {0, stage.tasks},
               .skip_blocks = printed_blocks_,
               .last = once_}};
    asked_ends_.clear();
    for (; output != end && output->second.worker == asked_.worker; ++output) {
      if (asked_ends_.size() == blocks::max_fetch_outputs) break;
      asked_.request.outputs.push_back({output->second.lease, output->first});
      asked_ends_.push_back(output->second.tasks.range.end);
    }
    asking_ = true;
    return asked_;
  }
  return {};
}

bool Printer::on_pulled(const Pulled& answer, JobGraph& graph) {
  if (!asking_ || answer.id != asked_.id || answer.worker != asked_.worker) return false;
  asking_ = false;
  const auto stage = asked_.request.stage.index;
  const auto& [first_lease, first_task] = asked_.request.outputs.front();
  // The stage may have started afresh meanwhile.
  const auto first = graph[stage].outputs.find(first_task);
  if (first == graph[stage].outputs.end() || first->second.lease != first_lease) {
    fail_if_cut_short(graph);
    return false;
  }

  const auto& [finished_outputs, skip_blocks, problem] = answer.progress;
  if (!problem.empty() || finished_outputs > asked_ends_.size()) {
    fail_if_cut_short(graph);
    graph.lose_blocks(asked_.worker, stage, JobGraph::any_lease);
    return false;
  }
  if (finished_outputs != 0) next_task_ = asked_ends_[finished_outputs - 1];
  printed_blocks_ = skip_blocks;
  graph.mark_printed(stage, next_task_);
  reader_has_room_ = false;
  return true;
}

void Printer::on_worker_lost(WorkerId worker, JobGraph& graph) {
  if (worker != asked_.worker) return;
  asking_ = false;
  fail_if_cut_short(graph);
}

void Printer::fail_if_cut_short(JobGraph& graph) const {
  if (printed_blocks_ == 0) return;
  const auto& name = graph.plan().stages[asked_.request.stage.index].name;
  graph.fail(
      {Fault::failed, "the output of stage " + quote(name) + " was lost after part of it was printed"});
}

}  // namespace shoal::scheduler
