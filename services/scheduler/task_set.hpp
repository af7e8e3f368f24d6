#pragma once

#include <map>
#include <optional>

#include "base/ids.hpp"

namespace shoal::scheduler {

/// What a task has been through.
struct Tries {
  std::uint32_t attempt = 0;   ///< The number of its present or next attempt.
  std::uint32_t failures = 0;  ///< Its own, which count against `retries`.
  std::uint32_t losses = 0;    ///< Of its worker, its input or its output.
  bool alone = false;          ///< It may have crashed an executor, so it gets a lease to itself.

  bool operator==(const Tries&) const = default;
};

struct Tasks {
  TaskRange range;
  Tries tries;
};

/// Tasks as runs of neighbours with the same history, so that a million cost no more than one.
class TaskSet {
 public:
  /// None of them may be in the set.
  void add(Tasks tasks);
  /// Passes over those that are not in the set.
  void remove(TaskRange range);

  /// The first run that has tasks in the range, cut to the range.
  [[nodiscard]] std::optional<Tasks> first_within(TaskRange range) const;

  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

 private:
  std::map<TaskIndex, Tasks> runs_;  ///< By their ends.
  std::uint32_t size_ = 0;
};

}  // namespace shoal::scheduler
