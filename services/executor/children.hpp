#pragma once

#include <mutex>

#include "base/processes.hpp"

namespace shoal::executor {

/// The processes that tasks start. The executor adopts their orphans, so none can slip away.
class Children {
 public:
  Children();

  pid_t start(const Launch& child);

  /// Ends and reaps what a task has left behind. It costs one system call if there is nothing.
  void sweep();

  /// Ends them all, and lets no more start. For one thread, before the process exits.
  void end_for_good();

 private:
  std::mutex starting_;
  bool any_started_ = false;
  bool ended_ = false;
};

}  // namespace shoal::executor
