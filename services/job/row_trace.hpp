#pragma once

#include <set>

#include "job/plan.hpp"

namespace shoal::job {

/// Follows what may be rows of a table from each input of files, through the steps and exchanges that keep
/// them, and sets `rows_as_text` in each chain where they reach a command, an output or the terminal, or
/// the blocks of a stage that a query will `read_as_text`.
void trace_rows(Plan& plan, const std::set<StageIndex>& read_as_text);

}  // namespace shoal::job
