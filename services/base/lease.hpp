#pragma once

#include "base/ids.hpp"

namespace shoal {

/// One slot on a worker, and tasks to run in it one after the other.
struct Lease {
  LeaseId id{};
  StageId stage;
  WorkerId worker{};
  TaskRange tasks;
  std::uint32_t attempt = 0;

  bool operator==(const Lease&) const = default;
};

/// Whether a report on `reported`, whose tasks before `done_end` have succeeded, follows on from `held`.
inline bool continues(Lease held, const Lease& reported, TaskIndex done_end) {
  const bool within =
      held.tasks.first <= done_end && done_end <= reported.tasks.end && reported.tasks.end <= held.tasks.end;
  held.tasks.end = reported.tasks.end;
  return within && held == reported;
}

/// What the planning of a query decides for each of its later steps.
struct StepSize {
  std::uint32_t tasks = 0;  ///< 0 to skip it.
  std::uint32_t partitions = 1;
  /// The most cores that a task could use, if they are free on one worker.
  std::uint32_t cores = 1;
};

/// What befell the unfinished tasks of a lease. `msg::Report::Ending` has the same values.
enum class Ending {
  none,  ///< The lease goes on.
  finished,
  failed,      ///< The first of them failed, and the others did not start.
  stopped,     ///< At the scheduler's wish, or because the worker leaves.
  crashed,     ///< The executor died in one of them.
  input_lost,  ///< Another worker did not supply their blocks.
  echo,        ///< A rank of a gang failed because another had gone.
};

}  // namespace shoal
