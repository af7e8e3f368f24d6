#pragma once

#include "job/plan.hpp"

namespace shoal::job {

/// Follows what may be rows of a table from each input of files, through the steps and exchanges that keep
/// them, and sets `rows_as_text` in each chain where they reach a command, an output or the terminal.
void trace_rows(Plan& plan);

}  // namespace shoal::job
