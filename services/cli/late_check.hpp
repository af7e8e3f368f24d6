#pragma once

#include "cli/runner.hpp"

namespace shoal::cli {

/// Runs a job that `sql::starts_with_its_check`. Loading DuckDB takes longer than a small query, so this
/// process checks the query only while its planning waits for a worker, or to word a refusal as `check` does.
void run_checking_late(Runner& runner, job::Plan plan, ResultFilter filter = {});

}  // namespace shoal::cli
