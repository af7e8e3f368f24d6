#pragma once

#include "sql/engine.hpp"

namespace shoal::sql {

struct ClusterShape {
  std::uint32_t cores = 1;
  std::uint32_t largest_worker_cores = 1;
};

/// Lists the query's tables, settles how they are read, and divides the query. A wrong query is an `invalid`
/// error with DuckDB's message.
QueryPlan plan_query(const Task& task, ClusterShape cluster, Lessons lessons = {});

/// Throws as `plan_query` does, for what is wrong whatever the tables hold.
void check_syntax(tables::Connection& connection, const job::Query& query);

}  // namespace shoal::sql
