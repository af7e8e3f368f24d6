#pragma once

#include "sql/workbench.hpp"

namespace shoal::sql {

/// Divides a query among the bench's tasks, as far as that provably keeps its answer. `columns` are those of
/// its result. Throws `Unprovable` if all of it must run as one DuckDB.
std::vector<Fragment> distribute(Workbench& bench, const job::Query& query, Json tree,
                                 const tables::Schema& columns);

}  // namespace shoal::sql
