#pragma once

#include "scheduler/events.hpp"

namespace shoal::scheduler {

/// Sums up all runs of a stage's tasks. No decision depends on it.
struct StageFigures {
  void add(const Report& report);
  /// For a lease that runs, or was interrupted.
  void add(const OpenLease& open);

  /// Of the tasks that have succeeded.
  [[nodiscard]] Duration mean() const;

  /// By the workers' clocks. They are zero until there is a report.
  Duration started_unix{};
  Duration ended_unix{};
  /// The earliest start that no report tells of.
  std::optional<Time> open_since;

  std::uint64_t block_bytes_read = 0;
  std::uint64_t spilled_bytes = 0;
  std::uint64_t peak_memory_bytes = 0;
  std::uint32_t retries = 0;
  TaskIndex slowest_task = 0;
  Duration slowest{};

 private:
  void count_runs(std::uint32_t attempt, std::uint32_t runs);

  /// A query that is planned again may start a stage at a later attempt than 0.
  std::uint32_t first_attempt_ = ~0U;
  std::uint32_t timed_tasks_ = 0;
  double timed_seconds_ = 0;
};

}  // namespace shoal::scheduler
