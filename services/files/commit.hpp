#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/ids.hpp"
#include "base/time.hpp"
#include "files/spec.hpp"

namespace shoal::files {

/// Tasks whose output is to be taken from one lease's `Writer`.
struct Winner {
  TaskRange tasks;
  LeaseId lease{};
  /// The sum of what `Writer::end_task` returned for them.
  std::uint64_t bytes = 0;
};

struct Publication {
  Output output;
  /// The one that its writers had.
  std::uint64_t token = 0;
  std::uint32_t tasks = 0;
  /// In task order, covering every task. A lease's entries follow one another, from the first task it ran.
  std::vector<Winner> winners;
  /// Those that its writers had, if any.
  std::vector<std::uint64_t> offsets;
  /// No task was tried twice.
  bool first_attempts = false;
};

/// Syncs all of the outputs, then swaps each in atomically, and removes what was staged. If it is killed at
/// any point, or has finished, running it again ends in the same state. If it throws, it has put back the
/// outputs that it replaced. Returns the time spent in syncs.
Duration commit(std::span<const Publication> publications);

/// Removes what writers have staged, after a job has failed or was cancelled.
void discard(const Output& output, std::uint64_t token);

}  // namespace shoal::files
