#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "base/histogram.hpp"

namespace shoal::scheduler {

/// Totals since the scheduler started, and a few counts of the present.
struct Counters {
  struct Queue {
    std::uint64_t preemptions = 0;  ///< Of its own leases.
    /// From when a stage could run to its first lease.
    Histogram first_waits;
  };
  struct Workers {
    std::uint64_t up = 0;
    std::uint64_t draining = 0;
    std::uint64_t drained = 0;
    std::uint64_t set_aside = 0;
    std::uint64_t lost = 0;
  };

  std::uint64_t leases = 0;
  std::uint64_t reports = 0;
  std::uint64_t tasks_done = 0;
  std::uint64_t tasks_failed = 0;
  std::uint64_t tasks_retried = 0;  ///< Those of the last two that were not their task's first attempt.
  std::uint64_t tasks_lost = 0;
  std::uint64_t workers_lost = 0;
  std::uint64_t workers_left = 0;  ///< After they were drained.
  /// By the paths of leaves. Those in which nothing has happened are absent.
  std::map<std::string, Queue> queues;
  std::array<std::uint64_t, 5> jobs{};  ///< By `JobState`; the first two count the present.
  Workers workers;                      ///< At present.
};

}  // namespace shoal::scheduler
