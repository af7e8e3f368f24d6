#pragma once

#include "tables/database.hpp"

namespace shoal::sql {

/// Runs a query, and sends its result as `records::column_batches`. They depend on the rows alone, and not on
/// how DuckDB happens to hand those over.
void write_column_batches(tables::Connection& connection, const std::string& sql,
                          const tables::Schema& columns, Partitions& out);

}  // namespace shoal::sql
