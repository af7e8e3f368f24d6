#pragma once

#include "job/job.hpp"

namespace shoal::job {

/// Whose rights the tasks have. On a cluster they may run under another account than the submitter's.
enum class TaskAccount { unknown, callers };

/// Throws an `invalid` error, with the job file's line, if an input is missing or takes in an output, or an
/// output is in the way. It passes over inputs that an earlier stage may yet make.
void preflight(const Job& job, bool overwrite, TaskAccount account = TaskAccount::unknown);

}  // namespace shoal::job
