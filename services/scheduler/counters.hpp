#pragma once

#include <array>
#include <cstdint>

namespace shoal::scheduler {

/// Totals since the scheduler started.
struct Counters {
  std::uint64_t leases = 0;
  std::uint64_t reports = 0;
  std::uint64_t tasks_done = 0;
  std::uint64_t workers_lost = 0;
  std::array<std::uint64_t, 5> jobs{};  ///< By `JobState`; the first two count the present.
};

}  // namespace shoal::scheduler
