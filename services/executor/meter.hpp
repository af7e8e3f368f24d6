#pragma once

#include <algorithm>
#include <mutex>
#include <utility>

#include "executor/peak_memory.hpp"
#include "groups/activity.hpp"

namespace shoal::executor {

struct Usage {
  std::uint64_t peak_memory_bytes = 0;
  std::uint64_t spilled_bytes = 0;
  groups::Activity group;
};

/// Gathers what tasks have used, whether they succeed or fail. Any thread may call it.
class Meter {
 public:
  void begin_lease(StageId stage) {
    const std::lock_guard lock(mutex_);
    own_peak_.begin_lease(stage);
  }

  [[nodiscard]] bool heap_at_rest() {
    const std::lock_guard lock(mutex_);
    return own_peak_.at_rest();
  }

  /// Takes what a task has used, with the memory of its commands only.
  void add(const Usage& task) {
    const std::lock_guard lock(mutex_);
    total_.peak_memory_bytes = std::max(total_.peak_memory_bytes, task.peak_memory_bytes);
    total_.spilled_bytes += task.spilled_bytes;
    total_.group += task.group;
  }

  /// What was added since the last call, and the executor's own memory.
  Usage take() {
    const std::lock_guard lock(mutex_);
    total_.peak_memory_bytes += own_peak_.bytes();
    return std::exchange(total_, {});
  }

 private:
  std::mutex mutex_;
  OwnPeak own_peak_;
  Usage total_;
};

}  // namespace shoal::executor
