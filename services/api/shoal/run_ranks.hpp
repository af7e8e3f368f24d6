#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "shoal/group.hpp"

namespace shoal {

struct RankOptions {
  /// The worker that each rank is taken to be on. Ranks of different places talk over loopback TCP. By
  /// default, all share memory.
  std::vector<std::uint32_t> places;
  bool encrypt = true;
  /// For each rank's pool. By default, an equal share of the machine's memory.
  std::uint64_t memory_bytes = 0;
};

/// Runs `body` as each rank of a gang, on threads of this process, over the transports that a job uses.
/// Once all have ended, it throws the first error that is not a `RankLost`, if there was one.
void run_ranks(Rank size, const std::function<void(Group&)>& body, const RankOptions& options = {});

}  // namespace shoal
