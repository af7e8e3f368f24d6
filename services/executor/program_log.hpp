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
  /// Call it once SIGTERM is blocked, since it starts a thread. The first task's log begins with `earlier`.
  explicit ProgramLog(std::string earlier);

  void begin_task(const TaskLog& log);
  /// Returns once all that was printed is on its way.
  void end_task();

 private:
  [[noreturn]] void watch();
  void drain();

  std::string earlier_;
  Fd printed_;
  std::mutex mutex_;
  std::optional<TaskLog> log_;
  std::thread thread_;
};

}  // namespace shoal::executor
