// How a job takes up what happened before the scheduler restarted.

#include "base/overloaded.hpp"
#include "scheduler/job_run.hpp"
#include "scheduler/stage_kinds.hpp"

namespace shoal::scheduler {

void JobRun::replay(const JournalEntry& entry) {
  std::visit(Overloaded{[&](const Report& report) { catch_up(report); },
                        [&](const WidthDecided& width) { graph_.set_width(width.stage, width.tasks); },
                        [&](const BlocksLost& lost) { graph_.lose_blocks(lost.worker); },
                        [&](const Moved& moved) {
                          graph_.move_outputs(moved);
                          workers_.insert(moved.target);
                        },
                        [&](const PrintPosition& position) { resume_printing(position); },
                        [&](const Cancelled&) {
                          muted_ = true;
                          graph_.abandon();
                        },
                        [&](const Interrupted& open) { figures_of(open.lease).add(open); },
                        [&](const Error& error) {
                          failure_recorded_ = true;
                          graph_.fail(error);
                        }},
             entry);
}

bool JobRun::catch_up(const Report& report) {
  const auto& lease = report.lease;
  const auto tries = continues(lease, lease, report.done_end) ? graph_.claim(lease) : std::nullopt;
  if (!tries) return false;
  if (report.ending == Ending::none)
    graph_.put_back(lease.stage.index, {{report.done_end, lease.tasks.end}, *tries});
  apply(report, *tries);
  workers_.insert(lease.worker);
  ran_ = true;
  return true;
}

bool JobRun::adopt(const Lease& lease) {
  const auto tries = leases_.contains(lease.id) ? std::nullopt : graph_.claim(lease);
  if (!tries) return false;
  const auto demand = activate(lease.stage.index).demand;
  hold(lease, *tries, cluster_.allocator.adopt(demand, cluster_.find(lease.worker)->node));
  leases_.at(lease.id).reads_old_copies = !job::block_inputs(graph_.plan().stages[lease.stage.index]).empty();
  return true;
}

void JobRun::finish_recovery(bool all_back, Commands& out) {
  if (!all_back)
    graph_.fail_if_unrepeatable_work_is_open("a worker did not come back after the scheduler restarted");
  for (const auto worker : std::set(workers_)) {
    if (cluster_.find(worker) == nullptr) on_worker_lost(worker, out);
  }
  graph_.interrupt_broken_gangs();
  graph_.presume_commits_begun();
  // The journal has brought up each release of old again, and it would take the stage's newer blocks too.
  for (const StageIndex stage : graph_.take_released()) {
    if (graph_[stage].outputs.empty() && !active_.contains(stage)) release(stage, out);
  }
  reconsider_drains();
}

}  // namespace shoal::scheduler
