#pragma once

#include <functional>
#include <span>

#include "scheduler/counters.hpp"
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
  /// then `adopt`. Throws an `invalid` error if it cannot join.
  bool add_worker(const WorkerOffer& offer, Time now);
  /// Returns false for a report that is stale, and so not to be stored. So does `on_report`.
  bool catch_up(const Report& report);
  void adopt(const Lease& lease, Commands& out);
  /// For each job of which an awaited worker keeps something.
  void recall(JobId job, WorkerId worker, Commands& out);
  void lose_worker(WorkerId worker, Commands& out);

  bool on_report(const Report& report, Commands& out);
  void on_card(const Card& card, Commands& out);
  /// Returns true if the answer's blocks are next in the job's output. Call `on_printed` when there is room
  /// for more.
  bool on_pulled(const Pulled& answer, Commands& out);
  void on_printed(JobId job, Commands& out);

  /// Throws an `invalid` error, and changes nothing, if a queue that has jobs would vanish.
  void reconfigure(const ClusterConfig& config) { cluster_.allocator.reconfigure(config); }

  void run_round(Time now, Commands& out);
  /// When a round is due even if nothing happens.
  [[nodiscard]] std::optional<Time> next_wakeup() const;

  /// Null unless it is admitted and has not ended.
  [[nodiscard]] const JobRun* find(JobId job) const;
  [[nodiscard]] std::string explain(JobId job) const;
  [[nodiscard]] const Cluster& cluster() const { return cluster_; }
  [[nodiscard]] Counters counters() const;

 private:
  using Jobs = std::map<JobId, std::unique_ptr<JobRun>>;

  /// Applies `change` to the job, if it is running, and then draws the consequences.
  template <class Change>
  void update(JobId job, Commands& out, Change change);
  void update_all(Commands& out, const std::function<void(JobRun&)>& change);
  void finish_recovery(Time now, Commands& out);

  Cluster cluster_;
  Jobs admitted_;
  Jobs jobs_;
  std::set<WorkerId> awaited_;
  JobId last_recovered_{};
  std::optional<Time> recovery_deadline_;
  placement::Decisions decisions_;
  Counters counters_;
};

}  // namespace shoal::scheduler
