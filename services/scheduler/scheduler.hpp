#pragma once

#include <functional>
#include <span>

#include "scheduler/counters.hpp"
#include "scheduler/health.hpp"
#include "scheduler/job_run.hpp"

namespace shoal::scheduler {

/// Owns the jobs, the workers and the leases between them. It decides and touches nothing: tell it what has
/// happened, call `run_round` after each batch of events, and carry out the commands in order.
class Scheduler {
 public:
  Scheduler(const ClusterConfig& config, Epoch epoch) : cluster_(config, epoch) {}

  /// Throws if the plan is unsound, or its queue or a profile will not do. The job waits for `start`, so that
  /// it can be stored first.
  void admit(Submission submission, Time now);
  void start(JobId job, Commands& out);
  /// For a job that was admitted and not started.
  void withdraw(JobId job) { admitted_.erase(job); }
  void cancel(JobId job, Commands& out);
  void fail(JobId job, const Error& error, Commands& out);

  /// After a restart: gives an admitted job its history.
  void replay(JobId job, const JournalEntry& entry) { admitted_.at(job)->replay(entry); }
  /// After a restart: nothing is leased until these workers have come back or the deadline passes. Jobs
  /// after `last_job` are new.
  void await(std::span<const WorkerId> workers, JobId last_job, Time deadline);

  /// Returns true if the worker was awaited, so that what it has done counts: pass that to `catch_up` and
  /// `adopt`, together with the other workers' and in the order of the leases, before the round that ends the
  /// recovery. Throws an `invalid` error if it cannot join.
  bool add_worker(const WorkerOffer& offer, Time now);
  /// Returns false for a report that is stale, and so not to be stored. So does `on_report`.
  bool catch_up(const Report& report);
  void adopt(const Lease& lease, Commands& out);
  /// For each job of which an awaited worker keeps something.
  void recall(JobId job, WorkerId worker, Commands& out);
  void lose_worker(WorkerId worker, Commands& out);
  /// A draining worker gets no more tasks, and its blocks move to others. `Drained` follows.
  void set_draining(WorkerId worker, bool draining);
  /// Lets the next round try the moves that have failed again. Returns false if no worker is draining.
  bool retry_moves() { return drains_changed_ |= !cluster_.draining().empty(); }
  void on_moved(const Moved& moved, bool succeeded, Commands& out);

  bool on_report(const Report& report, Commands& out);
  void on_card(const Card& card, Commands& out);
  /// Returns true if the answer's blocks are next in the job's output. Call `on_printed` when there is room
  /// for more.
  bool on_pulled(const Pulled& answer, Commands& out);
  void on_printed(JobId job, Commands& out);
  /// An attached job's client has got the blocks of one more answer.
  void on_delivered(JobId job, Commands& out);
  /// After a restart: an admitted job that was attached prints nothing until `resume_printing`.
  void await_client(JobId job) { admitted_.at(job)->await_client(); }
  void resume_printing(JobId job, PrintPosition position, Commands& out);

  /// Throws an `invalid` error, and changes nothing, if a queue that has jobs would vanish.
  void reconfigure(const ClusterConfig& config) { cluster_.allocator.reconfigure(config); }

  void run_round(Time now, Commands& out);
  /// When a round is due even if nothing happens.
  [[nodiscard]] std::optional<Time> next_wakeup() const;

  /// Null unless it is admitted and has not ended.
  [[nodiscard]] const JobRun* find(JobId job) const;
  [[nodiscard]] std::string explain(JobId job) const;
  [[nodiscard]] bool is_recovering() const { return recovery_deadline_.has_value(); }
  [[nodiscard]] bool ends_recovery_at(Time now) const {
    return recovery_deadline_ && (awaited_.empty() || now >= *recovery_deadline_);
  }
  [[nodiscard]] const Cluster& cluster() const { return cluster_; }
  [[nodiscard]] Counters counters() const;

 private:
  using Jobs = std::map<JobId, std::unique_ptr<JobRun>>;

  /// Applies `change` to the job, if it is running, and then draws the consequences.
  template <class Change>
  void update(JobId job, Commands& out, Change change);
  void update_all(Commands& out, const std::function<void(JobRun&)>& change);
  void finish_recovery(Commands& out);
  void take_in_new_workers(Commands& out);
  void finish_drains(Commands& out);
  void weigh(const Report& report, Commands& out);
  void take_back_workers(Time now);
  void count_attempts(const Report& report);
  void count_lease(const placement::Grant& grant);
  Counters::Queue& counters_of(placement::SlotId slot);

  Cluster cluster_;
  Jobs admitted_;
  Jobs jobs_;
  /// Until the recovery ends: the workers from before the restart, and those of them that are not back.
  std::set<WorkerId> former_;
  std::set<WorkerId> awaited_;
  /// What the jobs are yet to be told: the accounts whose first workers have joined, and that a drain may go
  /// on.
  std::vector<std::string> new_accounts_;
  bool drains_changed_ = false;
  /// By draining worker, the last job that was found to depend on it.
  std::map<WorkerId, JobId> drain_obstacles_;
  Health health_;
  /// Until when. The next round sets the time of one that is new.
  std::map<WorkerId, std::optional<Time>> set_aside_;
  JobId last_recovered_{};
  std::optional<Time> recovery_deadline_;
  placement::Decisions decisions_;
  Counters counters_;
};

}  // namespace shoal::scheduler
