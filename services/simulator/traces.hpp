#pragma once

#include "job/toml.hpp"
#include "simulator/scenario.hpp"
#include "simulator/source.hpp"

/// Recorded workloads. Each function throws an `invalid` error with the file and the line.
namespace shoal::simulator {

/// Adds the jobs of a log in either format, and fits their queues to the scenario's configuration.
/// `other_queues` lists leaves for the jobs whose own queue is not one; it may be null.
void read_trace(const std::string& path, const job::TomlValue* other_queues, Scenario& scenario);

/// The Standard Workload Format of the Parallel Workloads Archive. A job's queue is the log's number.
void read_swf(const Source& source, Scenario& scenario);

/// The JSON of YARN's Scheduler Load Simulator. A job's queue is YARN's name.
void read_sls(const Source& source, Scenario& scenario);

}  // namespace shoal::simulator
