#pragma once

#include <deque>
#include <map>
#include <optional>
#include <variant>

#include "base/lease.hpp"
#include "base/time.hpp"
#include "worker/machine.hpp"

namespace shoal::worker {

enum class ExecutorId : std::uint64_t {};

/// A lease, with what its stage says of it.
struct Assignment {
  Lease lease;
  std::string account;  ///< Empty for the worker's own.
  NamedResources resources;
  std::optional<Duration> time_limit;
  std::string program;  ///< The user's, which the executor turns into. Empty for none.
};

struct Spawn {
  ExecutorId executor{};
  std::string account;
};
struct Assign {
  ExecutorId executor{};
  Lease lease;
  std::string gpus;                ///< For `CUDA_VISIBLE_DEVICES`.
  std::uint64_t memory_bytes = 0;  ///< For its operators.
  std::uint64_t limit_bytes = 0;   ///< For its processes together, if the stage states its memory.
};
struct Signal {
  ExecutorId executor{};
  bool force = false;  ///< SIGKILL, and otherwise SIGTERM.
};
/// Asks for `on_memory_exceeded` if the executor's processes have gone past their limit.
struct CheckMemory {
  ExecutorId executor{};
};
/// Ends a lease that no executor will report on.
struct ReportEnd {
  Lease lease;
  Ending ending = Ending::stopped;
  std::string cause;
  Duration ran_for{};  ///< Since its start, or its last report.
};

struct Exit {
  std::string how;  ///< Such as `was killed by signal 9`.
  bool exceeded_memory = false;
  bool told_to_stop = false;
};

using Command = std::variant<Spawn, Assign, Signal, CheckMemory, ReportEnd>;
using Commands = std::vector<Command>;

/// Owns one machine's leases and executors. It decides and touches nothing.
class Supervisor {
 public:
  explicit Supervisor(Machine machine);

  /// Starts executors of the worker's own account ahead of their first leases.
  void warm_up(std::uint32_t executors, Time now, Commands& out);

  void on_lease(Assignment assignment, Time now, Commands& out);
  /// Returns true if the report is to be passed on. An executor that reports what it was not given is killed.
  bool on_report(ExecutorId id, const Lease& reported, TaskIndex done_end, Ending ending, Time now,
                 Commands& out);
  /// The executor's reports have all come in by now.
  void on_exit(ExecutorId id, const Exit& exit, Time now, Commands& out);
  void on_memory_exceeded(ExecutorId id, Commands& out);

  void stop(LeaseId lease, Time now, Commands& out);
  /// Ends the executors that run the job's programs.
  void on_job_ended(JobId job, Time now, Commands& out);
  /// Ends every executor. The scheduler has given their leases up, and is told nothing of them.
  void stop_all(Time now, Commands& out);

  void on_time(Time now, Commands& out);
  [[nodiscard]] std::optional<Time> next_wakeup() const;

  /// With the tasks that remain.
  [[nodiscard]] std::vector<Lease> leases() const;
  /// When its last lease ended, unless it has one.
  [[nodiscard]] std::optional<Time> idle_since() const;
  [[nodiscard]] std::size_t executors() const { return executors_.size(); }
  /// What blocks may take of the memory, beside what running tasks have been promised.
  [[nodiscard]] std::uint64_t pool_budget_bytes() const;

 private:
  struct Work {
    Assignment assignment;
    std::vector<std::size_t> gpus;
    Time unreported_since;
    std::optional<Time> deadline;
    /// Set once the worker has cut it short.
    std::optional<ReportEnd> verdict;
    bool disowned = false;
  };
  struct Executor {
    std::string account;
    /// It then serves only the job of `last_stage`, since the file may be built anew for the next.
    std::string program;
    /// A program is told of its GPUs once, as it starts.
    std::vector<std::size_t> program_gpus;
    std::optional<Work> work;
    StageId last_stage;
    Time idle_since;
    /// It has been told to go, and gets no more work.
    bool leaving = false;
    std::optional<Time> kill_at;
  };

  ExecutorId spawn(const std::string& account, Time now, Commands& out);
  ExecutorId choose_executor(const Work& work, Time now, Commands& out);
  /// Nothing if too few devices have room.
  std::optional<std::vector<std::size_t>> take_gpus(Amount amount);
  [[nodiscard]] std::uint64_t operator_memory(const NamedResources& resources) const;
  [[nodiscard]] bool has_room_for(const NamedResources& wanted) const;
  void start_waiting(Time now, Commands& out);
  void start(Work work, Time now, Commands& out);
  void end_work(Executor& executor, Time now);
  static void dismiss(ExecutorId id, Executor& executor, Time now, Commands& out);

  Machine machine_;
  std::map<ExecutorId, Executor> executors_;
  /// Leases wait here while disowned or stopped ones still hold what the scheduler takes to be free, or while
  /// the free fractions that it counts on are spread over several GPUs.
  std::deque<Assignment> waiting_;
  std::size_t disowned_ = 0;
  std::vector<Amount> gpu_use_;
  Amount promised_memory_ = 0;
  Time next_memory_check_;
  Time last_work_;
  std::uint64_t last_executor_ = 0;
};

}  // namespace shoal::worker
