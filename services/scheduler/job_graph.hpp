#pragma once

#include <set>
#include <utility>

#include "scheduler/commands.hpp"

namespace shoal::scheduler {

/// Where one physical stage stands.
struct StageState {
  std::uint32_t tasks = 0;  ///< 0 until it is decided.
  TaskSet pending;
  TaskSet finished;
  /// By first task. Tasks that left no block are absent, as are those whose blocks have been printed.
  std::map<TaskIndex, Output> outputs;
  std::shared_ptr<const Refinement> refinement;
  /// For the planning of a query: what the tasks of its earlier plans have learnt.
  std::string lessons;
  /// A round that its query has no use for.
  bool skipped = false;

  /// All its tasks have succeeded once, though their blocks may be gone by now.
  bool succeeded = false;
  /// It has tasks that must still run.
  bool wanted = false;
  /// It has been runnable, so its tasks may have started even where a replayed journal shows none.
  bool was_due = false;
  bool started = false;
  /// Some of its blocks have reached the job's standard output.
  bool printed = false;
  /// A command of its gang has failed. The other ranks are to be stopped, and the verdict waits for them.
  bool breaking_up = false;
  /// Attempts below this read an input that has since changed, or belong to a gang that has broken up.
  std::uint32_t first_valid_attempt = 0;

  std::uint32_t highest_attempt = 0;

  /// Empty unless its tasks measure them, and no output was lost or changed that would make them wrong.
  std::vector<std::uint64_t> partition_bytes;
  std::uint64_t output_bytes = 0;
  std::uint64_t checksum = 0;
  Duration busy{};
  /// Recent tasks' mean.
  std::optional<Duration> task_time;

  [[nodiscard]] bool complete() const { return tasks != 0 && finished.size() == tasks; }
};

/// One job's stages: which may run, what their tasks have left, and what must run again when that is lost. It
/// knows nothing of slots. Each change costs only the stages that it affects.
class JobGraph {
 public:
  static constexpr LeaseId any_lease{~std::uint64_t{}};

  /// The plan has passed `job::validate`.
  explicit JobGraph(job::Plan plan, bool keep_going = false);

  [[nodiscard]] const job::Plan& plan() const { return plan_; }
  [[nodiscard]] const StageState& operator[](StageIndex stage) const { return nodes_[stage]; }

  /// Whether the stage's pending tasks may be leased.
  [[nodiscard]] bool runnable(StageIndex stage) const;
  /// The stage whose width must be set before this one can run, if any.
  [[nodiscard]] std::optional<StageIndex> undecided_reader(StageIndex stage) const;
  /// For a step of a query that is planned.
  [[nodiscard]] StepSize planned_size(StageIndex stage) const;
  void set_width(StageIndex stage, std::uint32_t tasks);

  /// Up to `most` pending tasks; where there is a choice, those whose input the worker holds.
  Tasks take(StageIndex stage, std::uint32_t most, WorkerId worker);
  /// All tasks of a gang.
  Tries take_gang(StageIndex stage);
  /// Takes the tasks of a lease from an earlier epoch, unless it is stale.
  std::optional<Tries> claim(const Lease& lease);
  /// For tasks that did not start. One rank of a gang brings all back with it, and voids their attempt.
  void put_back(StageIndex stage, const Tasks& tasks);

  /// Takes in the tasks that have succeeded and, if the lease has ended, the rest.
  void apply(const Report& report, Tries tries, const std::string& worker_name);
  /// For tasks that were running when their worker or their input was lost.
  void interrupt(StageIndex stage, Tasks tasks, std::string_view cause);
  /// After a restart of the scheduler: interrupts the gangs of which only some ranks were found.
  void interrupt_broken_gangs();
  /// After a restart of the scheduler: a commit that is due may have run on a worker that is gone.
  void presume_commits_begun();
  /// Forgets the worker's blocks. Returns false if it held none.
  bool lose_blocks(WorkerId worker);
  /// Only those of one stage, and of leases before `newer`.
  bool lose_blocks(WorkerId worker, StageIndex stage, LeaseId newer);
  /// Takes note of those outputs that the source still has.
  void move_outputs(const Moved& moved);
  /// Blocks of tasks before `end` are needed no more, and later ones may have been printed in part.
  void mark_printed(StageIndex stage, TaskIndex end);
  void mark_unprinted(StageIndex stage) { nodes_[stage].printed = false; }

  /// The first failure counts. From then on, or from `abandon`, no stage is runnable.
  void fail(const Error& error);
  void abandon();
  /// Where the job keeps going: what it is to fail with once nothing more can run, if anything.
  [[nodiscard]] std::optional<Error> postponed_failure() const;
  /// For when it is unknown which tasks have run.
  void fail_if_unrepeatable_work_is_open(std::string_view cause);
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }
  [[nodiscard]] bool abandoned() const { return abandoned_; }
  /// True while a changed result has yet to work its way through the stages, so that theirs may not agree.
  [[nodiscard]] bool in_doubt() const { return !restarted_.empty(); }
  [[nodiscard]] bool finished() const { return wanted_stages_ == 0; }

  /// Makes the stage that removes staged files and checkpoints runnable, and returns it, if any may be left
  /// and it has not run.
  std::optional<StageIndex> start_discard();

  void touch(StageIndex stage) { changed_.push_back(stage); }
  /// The stages that may have changed since the last call, and those whose blocks were given up.
  std::vector<StageIndex> take_changed() { return std::exchange(changed_, {}); }
  std::vector<StageIndex> take_released() { return std::exchange(released_, {}); }
  /// Whether a result that others build on has been completed since the last call.
  bool take_new_lineage() { return std::exchange(new_lineage_, false); }
  /// Whether one has been replaced by another.
  bool take_replacement() { return std::exchange(replaced_, false); }

 private:
  struct Node : StageState {
    std::vector<StageIndex> readers;  ///< Of its blocks.
    std::vector<StageIndex> waiters;  ///< For its success.
    std::uint32_t wanted_readers = 0;
    std::uint32_t obstacles = 0;  ///< Inputs that are not complete, and awaited stages yet to succeed.
    // What the counts of other stages reflect.
    bool counted_complete = false;
    bool counted_succeeded = false;
    bool measuring = true;
    std::optional<std::uint64_t> consumed_checksum;  ///< That of the blocks that readers were given.
    /// The lease that completed its present result. Older leases of other stages were given an earlier one.
    LeaseId completed_by{};
    LeaseId last_reported{};

    /// The ranks of a gang share one history.
    Tries gang_tries;
    /// The ranks of its present attempt that have ended badly, but perhaps only because another had gone; and
    /// the likeliest cause among them, with its worker.
    std::uint32_t echoes = 0;
    std::optional<std::pair<Report, std::string>> suspect;
  };

  void begin(StageIndex stage, const Tasks& tasks);
  void add_output(const Report& report, Tries tries);
  void count_failure(const Report& report, Tasks tasks, const std::string& worker_name);
  static void forget(Node& node, const Output& output);
  void restart(StageIndex stage, StageIndex changed_input);
  /// Forgets all that the stage has done, and voids its running attempts.
  void start_afresh(StageIndex stage);
  /// Returns false if the query of this step cannot be planned again.
  bool plan_again(StageIndex step, const std::string& lesson);
  void touch_commits();

  // These are in gang_graph.cpp.
  /// Forgets the gang's present attempt, and makes all ranks pending for a later one.
  void regroup(StageIndex stage, Tries tries);
  /// Moves on to the attempt that a worker is found to have, since the journal does not hold every restart.
  void catch_up_with_gang(const Lease& lease);
  /// A gang operator says that its failure is an echo. With a command, any may be.
  [[nodiscard]] bool may_be_echo(const Report& report) const;
  /// An echo waits for its cause, such as a lost worker. It counts as the failure only if no rank has
  /// another.
  void weigh_echoes(const Report& report, const std::string& worker_name);
  bool lose_gang_blocks(WorkerId worker, StageIndex stage, LeaseId newer);

  /// Brings the stage's flags up to date, and then those of the stages that this affects.
  void settle(StageIndex stage);
  void update_progress(StageIndex stage);
  void update_need(StageIndex stage);
  [[nodiscard]] bool needed(StageIndex stage) const;
  void decide_width(StageIndex stage);
  [[nodiscard]] std::uint32_t derived_width(StageIndex stage) const;

  job::Plan plan_;
  std::vector<Node> nodes_;
  std::vector<StageIndex> unsettled_;
  std::vector<StageIndex> changed_;
  std::vector<StageIndex> released_;
  std::uint32_t wanted_stages_ = 0;
  /// Those that have started afresh and not yet succeeded, or would have had to. Their readers' results are
  /// in doubt.
  std::set<StageIndex> restarted_;
  std::optional<Error> failure_;
  bool abandoned_ = false;
  bool discarding_ = false;
  bool new_lineage_ = false;
  bool replaced_ = false;
  bool keep_going_;
  std::optional<Error> first_postponed_;
  std::uint32_t postponed_ = 0;
};

}  // namespace shoal::scheduler
