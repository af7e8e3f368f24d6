#pragma once

#include <algorithm>
#include <cstdint>

#include "base/time.hpp"

namespace shoal {

/// How much work goes into a lease of short tasks. It grows with the cluster, so that the scheduler grants at
/// most about 10,000 such leases a second however many cores there are.
inline Duration lease_time(std::uint32_t cluster_cores) {
  return std::max<Duration>(std::chrono::milliseconds(10), cluster_cores * std::chrono::microseconds(100));
}

/// After this, an executor gives back the tasks that it has not started.
inline Duration lease_overrun_time(std::uint32_t cluster_cores) {
  return 2 * lease_time(cluster_cores) + std::chrono::milliseconds(20);
}

}  // namespace shoal
