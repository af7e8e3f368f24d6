#pragma once

#include <mutex>
#include <optional>
#include <thread>

#include "executor/task_log.hpp"

namespace shoal::executor {

/// Makes what a user's program prints, on standard output or standard error, the log of the task that it
/// runs. There is one in a process, and it lives to the end.
class ProgramLog {
 public:
  /// Call it once SIGTERM is blocked, since it starts a thread. What lies in the pipe already goes to the
  /// first task's log.
  explicit ProgramLog(Fd inlet);

  void begin_task(const TaskLog& log);
  /// Returns once all that was printed is on its way.
  void end_task();

 private:
  [[noreturn]] void watch();
  void drain();

  Fd printed_;
  std::string earlier_;
  std::mutex mutex_;
  std::optional<TaskLog> log_;
  std::thread thread_;
};

}  // namespace shoal::executor
