#pragma once

#include "sql/engine.hpp"

namespace shoal::sql {

/// Runs one task of a round, or of the result. Typed rows go to `partitions`, and others to `sink`. Throws
/// `executor::Replan` if the data is not as the plan took it to be.
void run_step(const Task& task, QueryPlan& plan, std::uint32_t step, TaskIndex index, Sink& sink,
              Partitions* partitions);

}  // namespace shoal::sql
