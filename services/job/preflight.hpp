#pragma once

#include "job/job.hpp"

namespace shoal::job {

/// Throws an `invalid` error, with the job file's line, if an input is missing or an output is in the way.
/// It passes over inputs that an earlier stage may yet make.
void preflight(const Job& job, bool overwrite);

}  // namespace shoal::job
