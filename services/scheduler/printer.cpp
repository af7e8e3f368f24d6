#include "scheduler/printer.hpp"

#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "scheduler/stage_kinds.hpp"

namespace shoal::scheduler {

Printer::Printer(JobId job, const job::Plan& plan, bool attached) : job_(job), attached_(attached) {
  for (StageIndex stage = 0; stage < plan.stages.size(); ++stage) {
    if (ends_in<job::ToTerminal>(plan.stages[stage])) stages_.push_back(stage);
  }
}

std::optional<Pull> Printer::pull(JobGraph& graph) {
  if (asking_) return {};
  idle_ = true;
  if (graph.in_doubt()) return {};
  for (; position_ < stages_.size(); ++position_, next_task_ = 0) {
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
    // Tasks that were printed before a restart may have run again, in one lease with later ones.
    if (output != stage.outputs.begin() && std::prev(output)->second.tasks.range.end > next_task_) --output;
    if (output != end && printed_blocks_ != 0 && output->second.lease != printed_lease_) {
      fail_if_cut_short(graph);
      return {};
    }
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
               .tasks = {next_task_, stage.tasks},
               .skip_blocks = printed_blocks_}};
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

bool Printer::on_pulled(const Pulled& answer, JobGraph& graph, Commands& out) {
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
  const auto& names = asked_.request.outputs;
  if (finished_outputs < names.size()) printed_lease_ = names[finished_outputs].lease;
  if (attached_) {
    undelivered_.emplace_back(
        Release{asked_.worker, job_, stage, {names.begin(), names.begin() + finished_outputs}}, position());
  } else {
    out.emplace_back(std::in_place_type<Record>, job_, position());
  }
  graph.mark_printed(stage, next_task_);
  reader_has_room_ = false;
  return true;
}

void Printer::on_worker_lost(WorkerId worker, JobGraph& graph) {
  if (worker == asked_.worker) asking_ = false;
  if (printed_blocks_ == 0) return;
  const auto& outputs = graph[stages_[position_]].outputs;
  if (!outputs.empty() && outputs.begin()->second.worker == worker) fail_if_cut_short(graph);
}

void Printer::on_delivered(Commands& out) {
  if (undelivered_.empty()) return;
  auto& [release, reached] = undelivered_.front();
  out.emplace_back(std::in_place_type<Record>, job_, reached);
  if (!release.outputs.empty()) out.emplace_back(std::move(release));
  undelivered_.pop_front();
}

bool Printer::depends_on(WorkerId worker) const {
  return (asking_ && asked_.worker == worker) ||
         std::ranges::any_of(undelivered_, [&](const auto& answer) { return answer.first.worker == worker; });
}

void Printer::await_client(JobGraph& graph) {
  reader_has_room_ = false;
  for (const StageIndex stage : stages_) {
    if (graph[stage].was_due) graph.mark_printed(stage, 0);
  }
}

void Printer::resume_at(PrintPosition position, JobGraph& graph) {
  reader_has_room_ = true;
  if (position.stages > stages_.size() || std::tie(position.stages, position.next_task, position.blocks) <
                                              std::tie(position_, next_task_, printed_blocks_)) {
    return;
  }
  for (; position_ < position.stages; ++position_)
    graph.mark_printed(stages_[position_], graph[stages_[position_]].tasks);
  next_task_ = printed_blocks_ = 0;
  for (auto later = position_; later < stages_.size(); ++later) graph.mark_unprinted(stages_[later]);
  if (position_ == stages_.size()) return;
  next_task_ = position.next_task;
  printed_blocks_ = position.blocks;
  printed_lease_ = position.lease;
  if (next_task_ != 0 || printed_blocks_ != 0) graph.mark_printed(stages_[position_], next_task_);
}

void Printer::fail_if_cut_short(JobGraph& graph) const {
  if (printed_blocks_ == 0) return;
  const auto& name = graph.plan().stages[stages_[position_]].name;
  graph.fail(
      {Fault::failed, "the output of stage " + quote(name) + " was lost after part of it was printed"});
}

}  // namespace shoal::scheduler
