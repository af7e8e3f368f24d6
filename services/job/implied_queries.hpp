#pragma once

#include "job/job.hpp"

namespace shoal::job {

/// The text of every query that is added.
inline constexpr std::string_view copying_query = "SELECT * FROM input";

/// Adds SQL stages for what only DuckDB can do, so that each query has one kind of result:
/// - Parquet becomes a query's result for a command or an operator;
/// - an exchange with a `key` is arranged by columns;
/// - a result that is used in several ways is kept typed, and converted for each.
void add_implied_queries(Job& job);

/// True for a stage that was added to read Parquet files, and whose input states no split.
bool reads_parquet_unsplit(const JobStage& stage);

}  // namespace shoal::job
