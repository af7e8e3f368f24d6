#pragma once

#include "shoal/error.hpp"
#include "sql/engine.hpp"

namespace shoal::sql {

struct ClusterShape {
  std::uint32_t cores = 1;
  std::uint32_t largest_worker_cores = 1;
};

/// Lists the query's tables, settles how they are read, and divides the query. A wrong query is an `invalid`
/// error with DuckDB's message.
QueryPlan plan_query(const Task& task, ClusterShape cluster, Lessons lessons = {});

/// The columns of the query's result, or the error that `plan_query` would throw. With `surveys`, CSV has the
/// types of all its rows, and otherwise those of its first.
tables::Schema describe_query(const Task& task, bool surveys);

/// Whether a query might be right if its columns had other types.
bool blames_types(const Error& error);

}  // namespace shoal::sql
