#pragma once

#include <schema/control.capnp.h>

#include <memory>

#include "blocks/arena.hpp"
#include "blocks/pool.hpp"
#include "metrics/store_figures.hpp"
#include "placement/snapshot.hpp"
#include "scheduler/counters.hpp"

/// What a daemon knows of itself at one moment. Any thread may read these.
namespace shoal::metrics {

struct SchedulerFigures {
  blocks::ArenaCounters arenas;
  scheduler::Counters counters;
  std::shared_ptr<const placement::Snapshot> snapshot;
  Epoch epoch{};
  bool recovering = false;
  Histogram rounds;
  StoreFigures store;
};

struct WorkerFigures {
  void add(msg::Report::Counters::Reader counters);

  blocks::ArenaCounters arenas;
  bool connected = false;
  std::uint64_t executors = 0;
  std::uint64_t leases = 0;
  // Totals that executors report.
  std::uint64_t executor_reports_encoded = 0;
  std::uint64_t executor_arenas_allocated = 0;
  std::uint64_t block_bytes_encoded = 0;
  std::uint64_t block_bytes_read = 0;
  std::uint64_t operator_bytes_spilled = 0;
  std::uint64_t collectives = 0;
  std::uint64_t group_messages = 0;
  std::uint64_t group_bytes_shared = 0;
  std::uint64_t group_bytes_linked = 0;
  double group_wait_seconds = 0;
  // The worker's own totals.
  std::uint64_t executors_started = 0;
  std::uint64_t block_bytes_sent = 0;
  std::uint64_t block_bytes_spilled = 0;
  std::uint64_t block_bytes_loaded = 0;
  /// Summed over the accounts.
  blocks::PoolUsage pools;
  std::uint64_t pool_budget_bytes = 0;
};

}  // namespace shoal::metrics
