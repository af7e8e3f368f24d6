#pragma once

#include "job/job.hpp"

namespace shoal::job {

/// Throws an `invalid` error if an input would take in one of the job's outputs as an earlier run left it.
/// A stage may read what it waits for, and a job may replace the very path that it has read.
void check_inputs_apart_from_outputs(const Job& job);

}  // namespace shoal::job
