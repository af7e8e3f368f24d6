#pragma once

#include <mutex>
#include <optional>

#include "executor/meter.hpp"
#include "executor/stage_runner.hpp"

namespace shoal::executor {

/// Hands out a lease's tasks, and gathers their results into few reports. The main thread runs the tasks; the
/// watchdog may step in at any moment.
class Reporter {
 public:
  Reporter(WorkerLink& link, Meter& meter) : link_(link), meter_(meter) {}

  /// Reports give the sizes of the first `measured_partitions`.
  void begin(const Lease& lease, std::uint32_t measured_partitions);
  /// Reports count their time from now on.
  void restart_clock();
  /// The next task to run, if one is left.
  std::optional<TaskIndex> claim();
  /// The claimed task has succeeded.
  void add(TaskResult result);
  /// Completes the tasks whose blocks were held back. Otherwise they count as not done.
  void add_held_back(const std::vector<blocks::BlockEntry>& entries);
  /// The claimed task has failed at this moment, and a stop while its processes are ended must not hide that.
  void note_failure(const Error& error);
  void end(Ending ending, const Error* error = nullptr, WorkerId lost_holder = {});

  /// Reports the finished tasks now, and gives back those that have not started, for idle slots to take.
  void give_back();
  /// As `give_back`, and nothing is reported afterwards: a command that was told to stop may still exit with
  /// 0.
  void fall_silent();
  /// Ends the lease if a failure was noted before that.
  void report_noted_failure();

 private:
  void report_so_far();
  void report_new_end();
  void publish();
  void report(Ending ending, const Error* error, WorkerId lost_holder);

  WorkerLink& link_;
  Meter& meter_;
  std::mutex mutex_;
  bool silent_ = false;
  /// Its tasks are those not yet reported.
  std::optional<Lease> lease_;
  std::uint32_t measured_partitions_ = 0;
  TaskIndex done_end_ = 0;
  TaskIndex claimed_end_ = 0;
  Time since_;
  Time claimed_at_;
  std::optional<std::pair<Error, Time>> noted_failure_;
  TaskResult unreported_;
  /// Of the unreported tasks.
  TaskIndex slowest_task_ = 0;
  Duration slowest_time_{};
  blocks::ArenaCounters counted_;
};

}  // namespace shoal::executor
