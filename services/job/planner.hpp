#pragma once

#include "job/catalog.hpp"
#include "job/job.hpp"
#include "job/plan.hpp"

namespace shoal::job {

/// Turns a job into physical stages, in time linear in its size. It looks at no file. A cycle, an unknown
/// operator or option, or inputs that do not fit their stage are `invalid` errors with the job file's line.
Plan make_plan(const Job& job, const Catalog& catalog, bool overwrite);

}  // namespace shoal::job
