#pragma once

#include <sys/types.h>

#include <functional>
#include <span>
#include <string>

#include "base/system.hpp"

namespace shoal::worker {

/// A child process from which executors are forked, which takes a twentieth of the time of loading the
/// program again. It has none of what the worker learns after making it, so no executor holds a key.
class Nursery {
 public:
  /// Runs in each executor, with its account and the descriptors of executor/executor.hpp, and never returns.
  using Main = std::function<void(const std::string& account)>;

  /// Make it before any thread starts. The process calls `clean_up` once the worker and all executors are
  /// gone, even if the worker was killed.
  Nursery(const Main& main, const std::function<void()>& clean_up);
  /// Returns once the process is gone.
  ~Nursery();
  Nursery(const Nursery&) = delete;
  Nursery& operator=(const Nursery&) = delete;

  /// Starts an executor in a session of its own. Its id stays its own until `reap`. The descriptors become
  /// its `executor::inherited_fds`.
  pid_t spawn(const std::string& account, std::span<const int> descriptors);
  /// For an executor that has exited. Returns its wait status.
  int reap(pid_t executor);

 private:
  int await_answer();

  Fd socket_;
  pid_t pid_ = 0;
};

}  // namespace shoal::worker
