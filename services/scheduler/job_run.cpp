#include "scheduler/job_run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "scheduler/brief.hpp"
#include "scheduler/stage_kinds.hpp"

namespace shoal::scheduler {

JobRun::JobRun(Submission submission, Cluster& cluster, Time now)
    : id_(submission.job),
      user_(std::move(submission.user)),
      account_(std::move(submission.account)),
      cluster_(cluster),
      graph_(std::move(submission.plan), submission.keep_going),
      printer_(id_, graph_.plan(), submission.attached),
      embedded_(submission.embedded) {
  const auto& plan = graph_.plan();
  for (const auto& stage : plan.stages) {
    charges_.push_back(cluster.allocator.resolve(stage.profile, stage.resources));
    if (stage.gang) round_to_gpu_shares(charges_.back());
  }
  handle_ = cluster.allocator.add_job(
      {plan.queue, user_, plan.priority, fmt::format("{} {}", raw(id_), quote(plan.name))}, now);
}

JobRun::~JobRun() {
  for (const auto& [stage, active] : active_) cluster_.demand_owners.erase(active.demand);
  cluster_.allocator.remove_job(handle_);
}

placement::DemandSpec JobRun::demand_of(StageIndex stage) const {
  const auto& plan = graph_.plan().stages[stage];
  Labels labels = plan.labels;
  cluster_.restrict_to_account(labels, account_);
  return {.name = plan.name,
          .resources = charges_[stage],
          .labels = std::move(labels),
          .gang = plan.gang,
          .time_limit = plan.time_limit,
          .preemptible = plan.rerun && !does<job::Commit>(plan)};
}

bool JobRun::is_valid(const Lease& lease) const {
  return lease.attempt >= graph_[lease.stage.index].first_valid_attempt;
}

void JobRun::choose_cores(StageIndex stage) {
  const auto& plan = graph_.plan().stages[stage];
  if (plan.width.rule != job::Width::Rule::planned || plan.resources.contains("cpu") || !plan.profile.empty())
    return;
  auto cores = graph_.planned_size(stage).cores;
  if (cores > 1) cores = std::min(cores, cluster_.free_cores(queue()));
  // The free ones may be on a worker that lacks the stage's labels.
  for (;; cores /= 2) {
    auto wanted = plan.resources;
    wanted["cpu"] = std::max(cores, 1U) * whole_unit;
    charges_[stage] = cluster_.allocator.resolve({}, wanted);
    if (cores <= 1 || !cluster_.allocator.why_impossible(demand_of(stage))) return;
  }
}

JobRun::Active& JobRun::activate(StageIndex stage) {
  const auto [entry, added] = active_.try_emplace(stage);
  if (added) {
    choose_cores(stage);
    entry->second.demand = cluster_.allocator.add_demand(handle_, demand_of(stage));
    cluster_.demand_owners[entry->second.demand] = {id_, stage};
  }
  return entry->second;
}

void JobRun::reconsider_account(const std::string& account) {
  if (account != account_) return;
  for (auto& [stage, active] : active_) {
    cluster_.demand_owners.erase(active.demand);
    cluster_.allocator.remove_demand(active.demand);
    active.demand = cluster_.allocator.add_demand(handle_, demand_of(stage));
    cluster_.demand_owners[active.demand] = {id_, stage};
    active.located = false;
    graph_.touch(stage);
  }
}

void JobRun::hold(const Lease& lease, Tries tries, placement::SlotId slot) {
  leases_[lease.id] = {{lease, cluster_.latest_round}, tries, slot};
  active_.at(lease.stage.index).leases.insert(lease.id);
  cluster_.slot_owners[slot] = {id_, lease.id};
  workers_.insert(lease.worker);
  ran_ = true;
}

void JobRun::drop(LeaseId lease) {
  const auto held = leases_.extract(lease).mapped();
  active_.at(held.lease.stage.index).leases.erase(lease);
  active_.at(held.lease.stage.index).cards.erase(lease);
  cluster_.slot_owners.erase(held.slot);
  cluster_.allocator.release(held.slot);
  graph_.touch(held.lease.stage.index);
}

void JobRun::release(StageIndex stage, Commands& out) const {
  for (const auto worker : workers_) out.emplace_back(Release{worker, id_, stage});
}

void JobRun::await_lineage(Commands& out) {
  if (graph_.take_new_lineage()) out.emplace_back(AwaitStore{id_});
}

void JobRun::decide_width(StageIndex stage, std::uint32_t tasks, Commands& out) {
  if (graph_.plan().stages[stage].gang) tasks = fitting_ranks(stage, tasks);
  graph_.set_width(stage, tasks);
  out.emplace_back(Record{id_, WidthDecided{stage, tasks}});
}

bool JobRun::on_grant(StageIndex stage, const placement::Grant& grant, std::uint32_t rivals, Commands& out) {
  auto& active = active_.at(stage);
  if (graph_[stage].pending.empty()) return false;
  if (const auto reader = graph_.undecided_reader(stage))
    decide_width(*reader, automatic_width(graph_, *reader, stage, cluster_.size()), out);
  if (does<job::Commit>(graph_.plan().stages[stage]) || !graph_.plan().stages[stage].rerun)
    await_lineage(out);
  if (graph_.plan().stages[stage].gang) {
    active.gathered.push_back(grant);
    if (active.gathered.size() == graph_[stage].tasks) launch_gang(stage, out);
    return true;
  }
  if (active.briefed.empty()) out.emplace_back(make_brief(graph_, {id_, stage}, charges_[stage], cluster_));

  // The worker applies limits to a whole lease.
  const bool limited = graph_.plan().stages[stage].time_limit || charges_[stage].contains("memory");
  const auto most = limited ? 1 : lease_size(graph_[stage], active.leases.size() + rivals, cluster_.size());
  const auto worker = cluster_.at(grant.node).offer.id;
  const auto [range, tries] = graph_.take(stage, most, worker);
  const Lease lease{cluster_.next_lease(), {id_, stage}, worker, range, tries.attempt};
  hold(lease, tries, grant.slot);
  out.emplace_back(Grant{lease, active.briefed.insert(worker).second});
  return true;
}

void JobRun::stop(LeaseId lease, Commands& out) {
  auto& held = leases_.at(lease);
  if (!std::exchange(held.stopping, true)) out.emplace_back(Stop{held.lease.worker, id_, lease});
}

void JobRun::preempt(LeaseId lease, Commands& out) {
  stop(lease, out);
  // A gang's attempt is void from now on, so that a rank that fails as the others go is not blamed.
  const auto& held = leases_.at(lease);
  const auto stage = held.lease.stage.index;
  if (graph_.plan().stages[stage].gang && is_valid(held.lease) && !graph_[stage].breaking_up)
    graph_.put_back(stage, {held.lease.tasks, held.tries});
}

bool JobRun::on_report(const Report& report, Commands& out) {
  const auto found = leases_.find(report.lease.id);
  if (found == leases_.end() || !continues(found->second.lease, report.lease, report.done_end)) return false;
  auto& held = found->second;
  const bool valid = is_valid(held.lease);
  if (valid) {
    graph_.put_back(held.lease.stage.index, {{report.lease.tasks.end, held.lease.tasks.end}, held.tries});
    apply(report, held.tries);
  } else if (report.ending != Ending::none) {
    record_interruption({report.lease, held.since}, false, out);
  }
  if (cluster_.draining().contains(held.lease.worker)) reconsider_drains();
  held.lease.tasks = {report.done_end, report.lease.tasks.end};
  if (report.ending != Ending::none) drop(report.lease.id);
  return valid;
}

void JobRun::apply(const Report& report, Tries tries) {
  const auto* worker = cluster_.find(report.lease.worker);
  graph_.apply(report, tries, worker == nullptr ? "a worker" : worker->offer.name);
  sync_ += report.sync;
  figures_of(report.lease).add(report);
}

void JobRun::record_interruption(const OpenLease& open, bool worker_lost, Commands& out) {
  if (open.lease.tasks.empty()) return;
  figures_of(open.lease).add(open);
  out.emplace_back(Record{id_, Interrupted{open, worker_lost}});
}

StageFigures& JobRun::figures_of(const Lease& lease) {
  figures_.resize(graph_.plan().stages.size());
  return figures_.at(lease.stage.index);
}

void JobRun::on_worker_lost(WorkerId worker, Commands& out) {
  if (workers_.erase(worker) == 0) return;
  std::vector<Held> lost;
  for (const auto& [id, held] : leases_) {
    if (held.lease.worker == worker) lost.push_back(held);
  }
  std::ranges::sort(lost, {}, [](const Held& held) { return held.lease.id; });
  for (const auto& held : lost) {
    const auto& lease = held.lease;
    record_interruption(held, true, out);
    if (is_valid(lease) && !lease.tasks.empty()) {
      const auto cause = fmt::format("its worker {} was lost", quote(cluster_.find(worker)->offer.name));
      graph_.interrupt(lease.stage.index, {lease.tasks, held.tries}, cause);
    }
    drop(lease.id);
  }
  for (auto& [stage, active] : active_) active.briefed.erase(worker);
  if (moving_ && (moving_->source == worker || moving_->target == worker)) {
    moving_.reset();
    reconsider_drains();
  }
  printer_.on_worker_lost(worker, graph_);
  if (graph_.lose_blocks(worker)) out.emplace_back(Record{id_, BlocksLost{worker}});
}

void JobRun::cancel(Commands& out) {
  if (std::exchange(muted_, true)) return;
  graph_.abandon();
  out.emplace_back(Record{id_, Cancelled{}});
}

void JobRun::fail(const Error& error) {
  graph_.fail(error);
  muted_ = true;
}

void JobRun::update_demand(StageIndex stage, Commands& out) {
  const bool runnable = graph_.runnable(stage);
  if (!runnable && !active_.contains(stage)) return;
  auto& active = activate(stage);
  const bool gang = graph_.plan().stages[stage].gang;
  cluster_.allocator.set_waiting(active.demand, !runnable ? 0
                                                : gang    ? gang_demand(stage, out)
                                                          : graph_[stage].pending.size());
  if (!runnable) active.briefed.clear();  // Its input will lie elsewhere next time.
  if (!std::exchange(active.located, runnable) && runnable) {
    cluster_.allocator.prefer_nodes(active.demand, nodes_near_input(graph_, stage, cluster_));
  }

  // A commit is never cut short.
  const bool unwelcome = graph_[stage].breaking_up ||
                         (graph_.abandoned() && !runnable && !does<job::Commit>(graph_.plan().stages[stage]));
  const auto first_valid = graph_[stage].first_valid_attempt;
  if (std::exchange(active.first_valid_attempt, first_valid) != first_valid || unwelcome) {
    for (const auto lease : active.leases) {
      if (unwelcome || !is_valid(leases_.at(lease).lease)) stop(lease, out);
    }
  }
  if (runnable || !active.leases.empty()) return;
  cluster_.demand_owners.erase(active.demand);
  cluster_.allocator.remove_demand(active.demand);
  active_.erase(stage);
}

void JobRun::update_demands(Commands& out) {
  // Refusing a gang changes every stage again.
  for (auto changed = graph_.take_changed(); !changed.empty(); changed = graph_.take_changed()) {
    // In the plan's order, so that earlier stages have waited longest.
    std::ranges::sort(changed);
    changed.erase(std::ranges::unique(changed).begin(), changed.end());
    for (const auto stage : changed) update_demand(stage, out);
  }
}

void JobRun::fail_if_nothing_more_can_run() {
  const auto failure = graph_.postponed_failure();
  const auto is_spent = [&](const auto& entry) { return graph_[entry.first].pending.empty(); };
  if (failure && std::ranges::all_of(active_, is_spent)) graph_.fail(*failure);
}

bool JobRun::advance(Commands& out) {
  // A restarted scheduler would take what comes of the new result for work on the old.
  if (graph_.take_replacement()) out.emplace_back(AwaitStore{id_});
  for (const auto stage : graph_.take_released()) release(stage, out);
  if (auto pull = muted_ ? std::nullopt : printer_.pull(graph_)) {
    if (printer_.attached()) await_lineage(out);
    out.emplace_back(std::move(*pull));
  }
  update_demands(out);
  if (leases_.empty() && !graph_.abandoned()) {
    fail_if_nothing_more_can_run();
    update_demands(out);
  }
  evacuate(out);
  if (graph_.failure() && !std::exchange(failure_recorded_, true))
    out.emplace_back(Record{id_, *graph_.failure()});

  ended_ = leases_.empty() && (state_at_end() == JobState::succeeded || graph_.abandoned()) && wind_down(out);
  if (!ended_) return false;
  // Until the end is stored, a restarted scheduler may need the blocks.
  out.emplace_back(AwaitStore{id_});
  for (const auto worker : workers_) out.emplace_back(Release{worker, id_});
  out.emplace_back(JobEnded{status()});
  return true;
}

bool JobRun::wind_down(Commands& out) {
  // What the tasks before a failed one printed is still shown.
  const bool printed = muted_ || printer_.idle();
  const auto discard = graph_.start_discard();
  left_staged_ = discard && cluster_.allocator.why_impossible(demand_of(*discard));
  if (!discard || left_staged_) return printed;
  update_demands(out);
  return false;
}

JobState JobRun::state_at_end() const {
  if (graph_.failure()) return JobState::failed;
  // A cancellation may come too late.
  return graph_.finished() && printer_.finished() ? JobState::succeeded : JobState::cancelled;
}

bool JobRun::tests_worker(StageIndex stage) const {
  return !is_housekeeping(graph_.plan().stages[stage]) && !graph_.plan().stages[stage].gang;
}

JobState JobRun::state() const {
  if (ended_) return state_at_end();
  return ran_ ? JobState::running : JobState::queued;
}

}  // namespace shoal::scheduler
