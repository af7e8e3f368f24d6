#pragma once

#include "scheduler/job_graph.hpp"

/// How many tasks a stage gets, and how many of them a lease.
namespace shoal::scheduler {

struct ClusterSize {
  std::uint32_t cores = 1;
  std::uint64_t core_memory_bytes = 0;
  std::uint32_t largest_worker_cores = 1;
};

/// For a stage whose width is automatic, when `producer` is about to partition its records for it.
std::uint32_t automatic_width(const JobGraph& graph, StageIndex stage, StageIndex producer,
                              ClusterSize cluster);

/// About 10 ms of observed work, but no more than a fair part for each of `slots`.
std::uint32_t lease_size(const StageState& stage, std::uint32_t slots);

}  // namespace shoal::scheduler
