#include "sql/functions.hpp"

#include <algorithm>

namespace shoal::sql {

FunctionCatalog::FunctionCatalog(tables::Connection& connection) {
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

const FunctionCatalog* Functions::catalog_for(const std::string& name) const {
  if (std::ranges::count(usual_aggregates, name) != 0 || std::ranges::count(usual_scalars, name) != 0)
    return nullptr;
  return catalog_ ? &*catalog_ : &catalog_.emplace(connection_);
}

bool Functions::is_aggregate(const std::string& name) const {
  const auto* catalog = catalog_for(name);
  return catalog != nullptr ? catalog->aggregates.contains(name)
                            : std::ranges::count(usual_aggregates, name) != 0;
}

bool Functions::calls_aggregate(const Json& expression) const {
  return class_of(expression) == "FUNCTION" && is_aggregate(function_name(expression));
}

bool Functions::is_unstable(const std::string& name) const {
  const auto* catalog = catalog_for(name);
  return catalog != nullptr && catalog->unstable.contains(name);
}

std::vector<std::string> Functions::definitions_of(const std::string& name) const {
  std::vector<std::string> definitions;
  if (const auto* catalog = catalog_for(name)) {
    for (auto [macro, end] = catalog->macros.equal_range(name); macro != end; ++macro)
      definitions.push_back(macro->second);
  }
  return definitions;
}

}  // namespace shoal::sql
