#pragma once

#include <vector>

#include "job/job.hpp"

namespace shoal::job {

/// All stages, each after those that it reads or waits for. Stages that nobody reads keep the order of the
/// file, unless an `after` forbids it. A cycle is an `invalid` error that names its stages.
std::vector<JobStageIndex> dependency_order(const Job& job);

/// For each stage, whether it has an `after`, directly or through what it reads. An earlier stage may then
/// make its input files.
std::vector<bool> delayed_stages(const Job& job);

}  // namespace shoal::job
