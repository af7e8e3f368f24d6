#pragma once

#include <memory>

#include "blocks/arena.hpp"
#include "blocks/pool.hpp"
#include "placement/snapshot.hpp"
#include "scheduler/counters.hpp"

/// What a daemon knows of itself at one moment. Any thread may read these.
namespace shoal::metrics {

struct SchedulerFigures {
  blocks::ArenaCounters arenas;
  scheduler::Counters counters;
  std::shared_ptr<const placement::Snapshot> snapshot;
};

struct WorkerFigures {
  blocks::ArenaCounters arenas;
  bool connected = false;
  std::uint64_t executors = 0;
  std::uint64_t leases = 0;
  // Totals, the first four as executors report them.
  std::uint64_t executor_reports_encoded = 0;
  std::uint64_t executor_arenas_allocated = 0;
  std::uint64_t block_bytes_encoded = 0;
  std::uint64_t block_bytes_read = 0;
  std::uint64_t executors_started = 0;
  std::uint64_t block_bytes_sent = 0;
  std::uint64_t block_bytes_spilled = 0;
  std::uint64_t block_bytes_loaded = 0;
  /// Summed over the accounts.
  blocks::PoolUsage pools;
};

}  // namespace shoal::metrics
