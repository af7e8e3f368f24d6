#pragma once

#include <set>

#include "scheduler/cluster.hpp"
#include "scheduler/printer.hpp"

namespace shoal::scheduler {

/// One job on the cluster: turns its runnable stages into demands, grants into leases, and reports into
/// progress. After any of the events, `advance` draws the consequences.
class JobRun {
 public:
  /// Throws if the job's queue or one of its profiles will not do. `cluster` must outlive it.
  JobRun(Submission submission, Cluster& cluster, Time now);
  ~JobRun();
  JobRun(const JobRun&) = delete;
  JobRun& operator=(const JobRun&) = delete;

  /// `rivals` is how many slots are being granted at once. Returns false if no task is left for the slot.
  bool on_grant(StageIndex stage, const placement::Grant& grant, std::uint32_t rivals, Commands& out);
  void preempt(LeaseId lease, Commands& out);
  void on_card(const Card& card, Commands& out);
  /// Returns false for a stale report.
  bool on_report(const Report& report, Commands& out);
  bool on_pulled(const Pulled& answer, Commands& out) {
    return !muted_ && printer_.on_pulled(answer, graph_, out);
  }
  void on_printed() { printer_.resume(); }
  void on_delivered(Commands& out) { printer_.on_delivered(out); }
  void on_worker_lost(WorkerId worker, Commands& out);
  void cancel(Commands& out);
  /// Nothing more is printed.
  void fail(const Error& error);

  // These are in job_recovery.cpp. `catch_up` and `adopt` return false for what is stale.
  void replay(const JournalEntry& entry);
  bool catch_up(const Report& report);
  bool adopt(const Lease& lease);
  /// `all_back` is false if some worker's leases stay unknown.
  void finish_recovery(bool all_back, Commands& out);
  void involve(WorkerId worker) { workers_.insert(worker); }

  void await_client() { printer_.await_client(graph_); }
  void resume_printing(PrintPosition position) { printer_.resume_at(position, graph_); }
  [[nodiscard]] PrintPosition print_position() const { return printer_.position(); }

  /// For when the first worker of that account has joined.
  void reconsider_account(const std::string& account);

  // These are in evacuation.cpp.
  /// For when a worker has begun to drain, or there may be a new one to take its blocks.
  void reconsider_drains();
  void on_moved(const Moved& moved, bool succeeded, Commands& out);
  /// False if the worker could go with no loss to the job.
  [[nodiscard]] bool depends_on(WorkerId worker) const;

  /// Returns true once the job has ended.
  bool advance(Commands& out);

  /// False where a failure says little about the worker: in Shoal's own stages, and in a gang.
  [[nodiscard]] bool tests_worker(StageIndex stage) const;
  [[nodiscard]] JobState state() const;

  // These are in job_status.cpp.
  [[nodiscard]] JobStatus status() const;
  /// As much of that as a list of jobs shows.
  [[nodiscard]] JobStatus outline() const;
  [[nodiscard]] std::vector<OpenLease> open_leases() const;
  /// Why no present worker could hold one of its stages: any of them, or one that is due.
  [[nodiscard]] std::optional<std::string> obstacle(bool any_stage) const;
  [[nodiscard]] std::string explain() const;

 private:
  struct Held : OpenLease {
    Tries tries;
    placement::SlotId slot{};
    bool stopping = false;
    /// Its brief may name a worker that the blocks have since moved away from.
    bool reads_old_copies = false;
  };
  /// A stage that is runnable or has leases.
  struct Active {
    placement::DemandId demand{};
    std::set<LeaseId> leases;
    /// The workers that have its present brief. Empty if there is none.
    std::set<WorkerId> briefed;
    bool located = false;
    std::uint32_t first_valid_attempt = 0;
    /// A gang's slots, until it has all.
    std::vector<placement::Grant> gathered;
    /// By their leases, until all ranks have sent one.
    std::map<LeaseId, std::string> cards;
  };

  [[nodiscard]] placement::DemandSpec demand_of(StageIndex stage) const;
  [[nodiscard]] bool is_valid(const Lease& lease) const;
  [[nodiscard]] JobState state_at_end() const;
  [[nodiscard]] std::string_view queue() const {
    return graph_.plan().queue.empty() ? default_queue : std::string_view(graph_.plan().queue);
  }
  /// A query that runs as one task takes the cores that it can use, as far as they are free.
  void choose_cores(StageIndex stage);
  Active& activate(StageIndex stage);
  void hold(const Lease& lease, Tries tries, placement::SlotId slot);
  void stop(LeaseId lease, Commands& out);
  void drop(LeaseId lease);
  void release(StageIndex stage, Commands& out) const;
  /// Before printing, publishing or a task that must not run twice: a restarted scheduler must know that it
  /// was due, and what it came of.
  void await_lineage(Commands& out);
  void decide_width(StageIndex stage, std::uint32_t tasks, Commands& out);
  void apply(const Report& report, Tries tries);
  void record_interruption(const OpenLease& open, bool worker_lost, Commands& out);
  StageFigures& figures_of(const Lease& lease);
  [[nodiscard]] JobStatus::Stage status_of(StageIndex index) const;
  void update_demand(StageIndex stage, Commands& out);
  void update_demands(Commands& out);
  /// For a job that will run no more of its own tasks. Returns true once nothing of it is left.
  bool wind_down(Commands& out);
  /// Why no present worker could hold the stage.
  [[nodiscard]] std::optional<std::string> obstacle_to(StageIndex stage) const;

  void fail_if_nothing_more_can_run();
  /// Starts to move the next outputs off the draining workers.
  void evacuate(Commands& out);

  // These are in gang_run.cpp.
  /// How many ranks, of those wanted, the cluster and the job's queue could hold at once; at least 1.
  [[nodiscard]] std::uint32_t fitting_ranks(StageIndex stage, std::uint32_t wanted) const;
  /// How many slots a runnable gang asks for: all, or none while ranks are running.
  std::uint32_t gang_demand(StageIndex stage, Commands& out);
  void launch_gang(StageIndex stage, Commands& out);

  JobId id_;
  std::string user_;
  std::string account_;
  Cluster& cluster_;
  JobGraph graph_;
  Printer printer_;
  std::vector<NamedResources> charges_;
  /// By stage. Empty until a lease has been reported on, since most of many jobs only wait.
  std::vector<StageFigures> figures_;
  placement::JobHandle handle_{};
  std::map<StageIndex, Active> active_;
  std::unordered_map<LeaseId, Held> leases_;
  /// Those that may have its briefs or its blocks.
  std::set<WorkerId> workers_;
  /// One at a time, so that a drain takes little of the network.
  std::optional<Moved> moving_;
  /// How many more times in a row a move may fail. With none, there is nothing to move, or no way to.
  int move_tries_ = 0;
  Duration sync_{};
  bool embedded_;
  bool ran_ = false;
  bool muted_ = false;  ///< Nobody wants the rest of its output.
  bool failure_recorded_ = false;
  bool left_staged_ = false;
  bool ended_ = false;
};

}  // namespace shoal::scheduler
