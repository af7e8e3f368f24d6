#pragma once

#include <algorithm>

#include "sql/functions.hpp"
#include "sql/query_plan.hpp"

namespace shoal::sql {

/// A process's DuckDB, which lasts from query to query.
struct Engine {
  explicit Engine(const tables::Database::Limits& limits) : database(limits) {}

  tables::Database database;
  std::optional<FunctionCatalog> function_catalog;
};

/// What a task of a query works with.
struct Task {
  Engine& engine;
  const job::Query& query;
  tables::Surroundings& surroundings;
  std::uint64_t memory_bytes;

  [[nodiscard]] tables::Source::Setup setup_for(std::uint32_t table, tables::Session& session,
                                                tables::Settled& settled) const {
    return {session, query.tables[table], block_inputs_before(table), settled, query.per_partition};
  }

  /// Tables that come from stages are the first block inputs, and the rounds follow.
  [[nodiscard]] std::uint32_t block_inputs_before(std::size_t table) const {
    return std::ranges::count_if(std::span(query.tables).first(table), &job::Table::from_stage);
  }
};

}  // namespace shoal::sql
