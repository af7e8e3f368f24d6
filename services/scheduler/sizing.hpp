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

/// For a gang operator whose inputs are complete. The cluster may have room for fewer.
std::uint32_t automatic_ranks(const JobGraph& graph, StageIndex stage);

/// Rounds a rank's `gpu` up to whole devices, or to an equal part of one. Slots are granted by a worker's
/// total, and a rank that then found no device would wait for ever for the others of its gang.
void round_to_gpu_shares(NamedResources& each);

/// A stage's tasks if they are decided or stated, and otherwise 1.
std::uint32_t known_width(const JobGraph& graph, StageIndex stage);

/// About `lease_time` of observed work, but no more than a fair part for each of `slots`.
std::uint32_t lease_size(const StageState& stage, std::uint32_t slots, ClusterSize cluster);

}  // namespace shoal::scheduler
