#pragma once

#include <cstdint>
#include <set>

namespace shoal::wire {

/// Which workers' certificates hold. Whoever has had `worker.access` may have enrolled any number of workers,
/// so revoking one ends that file's whole generation, but for the workers that are up.
struct Trust {
  std::uint32_t generation = 0;
  std::set<std::uint64_t> spared;

  [[nodiscard]] bool admits(std::uint64_t serial) const {
    return serial >> 32 == generation || spared.contains(serial);
  }
  [[nodiscard]] std::uint64_t serial_from(std::uint64_t random) const {
    return std::uint64_t{generation} << 32 | random >> 32;
  }
};

}  // namespace shoal::wire
