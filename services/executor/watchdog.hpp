#pragma once

#include <thread>

#include "executor/children.hpp"
#include "executor/reporter.hpp"

namespace shoal::executor {

/// The thread that acts while a task has the main one. It takes back a lease that overruns, and it ends the
/// executor and all its descendants on SIGTERM or when the worker is gone.
class Watchdog {
 public:
  /// Call it before any other thread starts, since it blocks SIGTERM.
  Watchdog(int socket, Reporter& reporter, Children& children);

  /// A lease of several tasks has begun.
  void time_lease(Duration overrun_time);

  /// For the main thread, once the worker is gone.
  [[noreturn]] void wait_for_exit() const;

 private:
  [[noreturn]] void watch();

  int socket_;
  Reporter& reporter_;
  Children& children_;
  Fd signals_;
  Fd timer_;
  std::thread thread_;
};

}  // namespace shoal::executor
