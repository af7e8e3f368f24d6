#include "scheduler/scheduler.hpp"

#include <algorithm>

#include "job/validate.hpp"

namespace shoal::scheduler {
namespace {

/// A task that asks for its query to be planned again has not failed.
bool tells_of_failure(const Report& report) {
  return (report.ending == Ending::failed && report.lesson.empty()) || report.ending == Ending::crashed;
}

}  // namespace

template <class Change>
void Scheduler::update(JobId job, Commands& out, Change change) {
  const auto found = jobs_.find(job);
  if (found == jobs_.end()) return;
  auto& run = *found->second;
  change(run);
  // Until the workers are back, a job cannot know what of it still runs.
  if (recovery_deadline_ || !run.advance(out)) return;
  ++counters_.jobs.at(raw(run.state()));
  jobs_.erase(found);
}

void Scheduler::update_all(Commands& out, const std::function<void(JobRun&)>& change) {
  for (auto next = jobs_.begin(); next != jobs_.end();) update(next++->first, out, std::cref(change));
}

void Scheduler::admit(Submission submission, Time now) {
  job::validate(submission.plan);
  const auto job = submission.job;
  admitted_.emplace(job, std::make_unique<JobRun>(std::move(submission), cluster_, now));
}

void Scheduler::start(JobId job, Commands& out) {
  jobs_.insert(admitted_.extract(job));
  update(job, out, [](JobRun&) {});
}

void Scheduler::cancel(JobId job, Commands& out) {
  if (const auto found = admitted_.find(job); found != admitted_.end()) found->second->cancel(out);
  update(job, out, [&](JobRun& run) { run.cancel(out); });
}

void Scheduler::fail(JobId job, const Error& error, Commands& out) {
  update(job, out, [&](JobRun& run) { run.fail(error); });
}

void Scheduler::await(std::span<const WorkerId> workers, JobId last_job, Time deadline) {
  last_recovered_ = last_job;
  former_ = awaited_ = {workers.begin(), workers.end()};
  recovery_deadline_ = deadline;
}

bool Scheduler::add_worker(const WorkerOffer& offer, Time now) {
  const bool new_account = !offer.account.empty() && !cluster_.has_had_worker_of(offer.account);
  cluster_.add(offer, now);
  if (new_account) new_accounts_.push_back(offer.account);
  drains_changed_ |= !cluster_.draining().empty();
  return awaited_.erase(offer.id) != 0;
}

bool Scheduler::catch_up(const Report& report) {
  const auto found = jobs_.find(report.lease.stage.job);
  return found != jobs_.end() && found->second->catch_up(report);
}

void Scheduler::adopt(const Lease& lease, Commands& out) {
  const auto found = jobs_.find(lease.stage.job);
  if (found == jobs_.end() || !found->second->adopt(lease))
    out.emplace_back(Stop{lease.worker, lease.stage.job, lease.id});
}

void Scheduler::recall(JobId job, WorkerId worker, Commands& out) {
  if (const auto found = jobs_.find(job); found != jobs_.end()) return found->second->involve(worker);
  out.emplace_back(Release{worker, job});
}

void Scheduler::lose_worker(WorkerId worker, Commands& out) {
  if (cluster_.find(worker) == nullptr) return;
  if (former_.contains(worker)) {
    // Nothing that it has said has been heard yet.
    cluster_.remove(worker);
    awaited_.insert(worker);
    return;
  }
  out.emplace_back(WorkerGone{worker});
  const auto leases_before = cluster_.slot_owners.size();
  for (const auto& [id, run] : jobs_) run->on_worker_lost(worker, out);
  // Each lease was running one task.
  counters_.tasks_lost += leases_before - cluster_.slot_owners.size();
  const bool drained = cluster_.find(worker)->state == Worker::State::drained;
  ++(drained ? counters_.workers_left : counters_.workers_lost);
  cluster_.remove(worker);
  health_.forget(worker);
  set_aside_.erase(worker);
  update_all(out, [](JobRun&) {});
}

void Scheduler::set_draining(WorkerId worker, bool draining) {
  cluster_.set_state(worker, draining ? Worker::State::draining : Worker::State::up);
  drain_obstacles_.erase(worker);
  set_aside_.erase(worker);
  drains_changed_ = true;
}

void Scheduler::on_moved(const Moved& moved, bool succeeded, Commands& out) {
  recall(moved.stage.job, moved.target, out);
  update(moved.stage.job, out, [&](JobRun& run) { run.on_moved(moved, succeeded, out); });
}

void Scheduler::take_in_new_workers(Commands& out) {
  if (!std::exchange(drains_changed_, false) && new_accounts_.empty()) return;
  update_all(out, [&](JobRun& run) {
    for (const auto& account : new_accounts_) run.reconsider_account(account);
    run.reconsider_drains();
  });
  new_accounts_.clear();
}

void Scheduler::finish_drains(Commands& out) {
  std::erase_if(drain_obstacles_,
                [&](const auto& entry) { return !cluster_.draining().contains(entry.first); });
  for (const WorkerId worker : std::set(cluster_.draining())) {
    // Jobs that have let go of a draining worker never come to need it again.
    const auto obstacle = std::find_if(jobs_.lower_bound(drain_obstacles_[worker]), jobs_.end(),
                                       [&](const auto& entry) { return entry.second->depends_on(worker); });
    if (obstacle != jobs_.end()) {
      drain_obstacles_[worker] = obstacle->first;
    } else {
      cluster_.set_state(worker, Worker::State::drained);
      out.emplace_back(Drained{worker});
    }
  }
}

void Scheduler::weigh(const Report& report, Commands& out) {
  const WorkerId worker = report.lease.worker;
  const bool succeeded = report.done_end > report.lease.tasks.first;
  if (!(succeeded || tells_of_failure(report)) || !health_.blames(worker, succeeded)) return;
  // However bad things are, most workers stay.
  if (cluster_.find(worker)->state != Worker::State::up ||
      2 * (set_aside_.size() + 1) > cluster_.worker_count())
    return;
  set_draining(worker, true);
  set_aside_[worker] = std::nullopt;
  out.emplace_back(SetAside{worker});
}

void Scheduler::take_back_workers(Time now) {
  std::vector<WorkerId> due;
  for (auto& [worker, until] : set_aside_) {
    if (!until) until = now + Health::time_aside;
    if (*until <= now) due.push_back(worker);
  }
  for (const WorkerId worker : due) set_draining(worker, false);
}

bool Scheduler::on_report(const Report& report, Commands& out) {
  bool counts = false;
  update(report.lease.stage.job, out, [&](JobRun& run) {
    counts = run.on_report(report, out);
    if (counts && run.tests_worker(report.lease.stage.index)) weigh(report, out);
  });
  ++counters_.reports;
  if (counts) count_attempts(report);
  return counts;
}

void Scheduler::count_attempts(const Report& report) {
  const auto done = report.done_end - report.lease.tasks.first;
  const auto failed = tells_of_failure(report) && report.done_end < report.lease.tasks.end ? 1U : 0U;
  counters_.tasks_done += done;
  counters_.tasks_failed += failed;
  if (report.lease.attempt > 0) counters_.tasks_retried += done + failed;
  if (report.ending == Ending::input_lost) ++counters_.tasks_lost;
}

void Scheduler::count_lease(const placement::Grant& grant) {
  ++counters_.leases;
  if (const auto wait = cluster_.allocator.take_first_wait(grant.demand))
    counters_of(grant.slot).first_waits.add(*wait);
}

Counters::Queue& Scheduler::counters_of(placement::SlotId slot) {
  return counters_.queues[cluster_.allocator.queue_of(slot)];
}

void Scheduler::on_card(const Card& card, Commands& out) {
  if (const auto found = jobs_.find(card.lease.stage.job); found != jobs_.end())
    found->second->on_card(card, out);
}

bool Scheduler::on_pulled(const Pulled& answer, Commands& out) {
  bool print = false;
  update(answer.job, out, [&](JobRun& run) { print = run.on_pulled(answer, out); });
  return print;
}

void Scheduler::on_printed(JobId job, Commands& out) {
  update(job, out, [](JobRun& run) { run.on_printed(); });
}

void Scheduler::on_delivered(JobId job, Commands& out) {
  update(job, out, [&](JobRun& run) { run.on_delivered(out); });
}

void Scheduler::resume_printing(JobId job, PrintPosition position, Commands& out) {
  update(job, out, [&](JobRun& run) {
    run.resume_printing(position);
    out.emplace_back(std::in_place_type<Record>, job, run.print_position());
  });
}

void Scheduler::finish_recovery(Commands& out) {
  for (const auto& [id, run] : jobs_) {
    if (id <= last_recovered_) run->finish_recovery(awaited_.empty(), out);
  }
  for (const auto worker : std::exchange(awaited_, {})) out.emplace_back(WorkerGone{worker});
  former_.clear();
  recovery_deadline_.reset();
  update_all(out, [](JobRun&) {});
}

void Scheduler::run_round(Time now, Commands& out) {
  cluster_.latest_round = now;
  if (ends_recovery_at(now)) finish_recovery(out);
  if (recovery_deadline_) return;
  take_back_workers(now);
  take_in_new_workers(out);
  // Leases of several tasks may leave a grant with none, and its slot is then offered again.
  for (bool unused = true; std::exchange(unused, false);) {
    decisions_.clear();
    cluster_.allocator.run_round(now, decisions_);
    for (const auto& grant : decisions_.grants) {
      const auto [job, stage] = cluster_.demand_owners.at(grant.demand);
      if (jobs_.at(job)->on_grant(stage, grant, decisions_.grants.size(), out)) {
        count_lease(grant);
      } else {
        cluster_.allocator.release(grant.slot);
        unused = true;
      }
    }
    for (const auto& preemption : decisions_.preemptions) {
      const auto owner = cluster_.slot_owners.find(preemption.slot);
      if (owner == cluster_.slot_owners.end()) continue;
      ++counters_of(preemption.slot).preemptions;
      jobs_.at(owner->second.first)->preempt(owner->second.second, out);
    }
    for (const auto& grant : decisions_.grants) {
      update(cluster_.demand_owners.at(grant.demand).job, out, [](JobRun&) {});
    }
  }
  finish_drains(out);
}

std::optional<Time> Scheduler::next_wakeup() const {
  if (recovery_deadline_) return recovery_deadline_;
  auto next = cluster_.allocator.next_wakeup();
  for (const auto& [worker, until] : set_aside_) {
    if (until && (!next || *until < *next)) next = until;
  }
  return next;
}

const JobRun* Scheduler::find(JobId job) const {
  for (const auto* jobs : {&jobs_, &admitted_}) {
    if (const auto found = jobs->find(job); found != jobs->end()) return found->second.get();
  }
  return nullptr;
}

std::string Scheduler::explain(JobId job) const {
  const auto* run = find(job);
  if (run == nullptr) return "The job has ended.\n";
  if (recovery_deadline_)
    return "The scheduler has restarted, and waits for its workers to say what they run.\n";
  return run->explain();
}

Counters Scheduler::counters() const {
  auto counters = counters_;
  for (const auto& [id, run] : jobs_) ++counters.jobs.at(raw(run->state()));
  auto& [up, draining, drained, set_aside, lost] = counters.workers;
  const auto snapshot = cluster_.allocator.snapshot();
  for (const auto& node : snapshot->nodes) {
    const Worker& worker = cluster_.at(node.id);
    ++(worker.state == Worker::State::up         ? up
       : set_aside_.contains(worker.offer.id)    ? set_aside
       : worker.state == Worker::State::draining ? draining
                                                 : drained);
  }
  lost = cluster_.lost().size();
  return counters;
}

}  // namespace shoal::scheduler
