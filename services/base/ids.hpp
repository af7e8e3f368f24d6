#pragma once

#include <compare>
#include <cstdint>
#include <type_traits>

namespace shoal {

// Enumerations with no values: each id compares and hashes, and converts to no other.
enum class JobId : std::uint64_t {};
/// One run of a worker process. The worker draws it at random.
enum class WorkerId : std::uint64_t {};
/// The scheduler's epoch in the upper 24 bits and a serial number below, so that no id is used twice.
enum class LeaseId : std::uint64_t {};
/// Counts the starts of a scheduler on one state folder.
enum class Epoch : std::uint32_t {};

/// A physical stage's position in its plan.
using StageIndex = std::uint32_t;
using TaskIndex = std::uint32_t;

template <class Id>
constexpr auto raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

/// A physical stage among those of all jobs.
struct StageId {
  JobId job{};
  StageIndex index = 0;

  auto operator<=>(const StageId&) const = default;
};

/// The tasks from `first` up to, and without, `end`.
struct TaskRange {
  TaskIndex first = 0;
  TaskIndex end = 0;

  [[nodiscard]] std::uint32_t size() const { return end - first; }
  [[nodiscard]] bool empty() const { return first >= end; }
  bool operator==(const TaskRange&) const = default;
};

/// The `index`th of `parts` contiguous, near-equal shares of `count` things.
constexpr TaskRange share_of(std::uint32_t count, std::uint32_t index, std::uint32_t parts) {
  return {static_cast<TaskIndex>(std::uint64_t{count} * index / parts),
          static_cast<TaskIndex>(std::uint64_t{count} * (index + 1) / parts)};
}

}  // namespace shoal
