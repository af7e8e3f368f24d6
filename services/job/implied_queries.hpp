#pragma once

#include "job/job.hpp"

namespace shoal::job {

/// Adds SQL stages for what only DuckDB can do, so that each query has one kind of result:
/// - Parquet becomes rows of CSV for a command or an operator;
/// - an exchange with a `key` is arranged by columns;
/// - a result that is used in several ways is kept typed, and converted for each.
void add_implied_queries(Job& job);

}  // namespace shoal::job
