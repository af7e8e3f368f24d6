// What a `JobRun` does so that a worker can be drained with no task running twice.

#include <algorithm>

#include "scheduler/job_run.hpp"
#include "scheduler/stage_kinds.hpp"

namespace shoal::scheduler {
namespace {

/// Each goes to another worker. After that, the job waits to be told to reconsider.
constexpr int most_move_tries = 3;

/// Outputs of one stage that lie on one of the workers that `is_chosen`.
template <class Predicate>
std::optional<Moved> find_held(const JobGraph& graph, JobId job, Predicate is_chosen) {
  for (StageIndex stage = 0; stage < graph.plan().stages.size(); ++stage) {
    if (ends_in<files::Output>(graph.plan().stages[stage])) continue;
    Moved held{{job, stage}};
    for (const auto& [first, output] : graph[stage].outputs) {
      if (held.outputs.empty() ? !is_chosen(output.worker) : output.worker != held.source) continue;
      held.source = output.worker;
      held.outputs.push_back({output.lease, first});
      if (held.outputs.size() == blocks::max_fetch_outputs) break;
    }
    if (!held.outputs.empty()) return held;
  }
  return {};
}

}  // namespace

void JobRun::reconsider_drains() { move_tries_ = most_move_tries; }

void JobRun::evacuate(Commands& out) {
  if (moving_ || move_tries_ == 0) return;
  moving_ = find_held(graph_, id_, [&](WorkerId worker) { return cluster_.draining().contains(worker); });
  const Worker* const heir = moving_ && !graph_.abandoned() ? cluster_.next_heir(account_) : nullptr;
  if (heir == nullptr) {
    moving_.reset();
    move_tries_ = 0;
    return;
  }
  moving_->target = heir->offer.id;
  workers_.insert(heir->offer.id);
  out.emplace_back(Move{*moving_, cluster_.find(moving_->source)->offer.data_address, account_,
                        cluster_.allocator.config().encrypt_data});
}

void JobRun::on_moved(const Moved& moved, bool succeeded, Commands& out) {
  if (moved != moving_) return;
  moving_.reset();
  move_tries_ = succeeded ? most_move_tries : move_tries_ - 1;
  if (!succeeded) return;
  graph_.move_outputs(moved);
  out.emplace_back(Record{id_, moved});
  for (auto& [stage, active] : active_) {
    const auto inputs = job::block_inputs(graph_.plan().stages[stage]);
    if (std::ranges::count(inputs, moved.stage.index, &job::BlockInput::stage) == 0) continue;
    active.briefed.clear();
    for (const LeaseId lease : active.leases) leases_.at(lease).reads_old_copies = true;
  }
}

bool JobRun::depends_on(WorkerId worker) const {
  if (!workers_.contains(worker)) return false;
  const auto needs_it = [&](const auto& entry) {
    return entry.second.lease.worker == worker || entry.second.reads_old_copies;
  };
  return std::ranges::any_of(leases_, needs_it) || printer_.depends_on(worker) ||
         (moving_ && moving_->target == worker) ||
         find_held(graph_, id_, [&](WorkerId holder) { return holder == worker; });
}

}  // namespace shoal::scheduler
