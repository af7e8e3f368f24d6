#pragma once

#include "job/plan.hpp"
#include "sim/world.hpp"

namespace shoal::sim {

/// How the make-believe tasks of a stage behave.
struct Habits {
  Duration longest_task{};
  /// Each run of a task gives another result.
  bool varies = false;
  /// A step of a query that has it planned again, once.
  bool learns = false;
  /// A round that its query has no use for.
  bool skipped = false;
};

struct Workload {
  job::Plan plan;
  std::vector<Habits> habits;
  /// As under `shoal run`, and otherwise `shoal submit`.
  bool attached = false;
  bool keep_going = false;
};

/// Gangs have at most this many ranks, of one core each.
inline constexpr std::uint32_t most_ranks = 3;

/// A graph of listings, shuffles, gangs and queries, which prints, publishes files, or both.
Workload draw_workload(World& world);

/// How many blocks a task gives. Some give none, but never the first.
inline std::uint32_t blocks_of(StageIndex stage, TaskIndex task) {
  return task == 0 ? 1 + stage % 2 : (stage + task) % 4;
}

}  // namespace shoal::sim
