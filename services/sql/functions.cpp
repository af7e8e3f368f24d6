#include "sql/functions.hpp"

namespace shoal::sql {

Functions::Functions(tables::Connection& connection) {
  for (const auto& row : connection.ask(
           "SELECT DISTINCT lower(function_name), function_type, macro_definition FROM duckdb_functions() "
           "WHERE function_type IN ('aggregate', 'macro') OR stability <> 'CONSISTENT'")) {
    if (row[1] == "macro") {
      macros.emplace(row[0], row[2]);
    } else {
      (row[1] == "aggregate" ? aggregates : unstable).insert(row[0]);
    }
  }
  // It fails in any task alike.
  unstable.erase("error");
  // These read the clock, though DuckDB does not say so.
  unstable.insert({"age", "current_time", "current_timestamp", "localtime", "localtimestamp",
                   "current_localtime", "current_localtimestamp"});
}

}  // namespace shoal::sql
