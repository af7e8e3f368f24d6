#pragma once

#include <map>
#include <set>
#include <string>

#include "tables/database.hpp"

namespace shoal::sql {

/// What the planner must know of DuckDB's functions. Asking takes 30 ms, so it is kept with the database.
struct Functions {
  explicit Functions(tables::Connection& connection);

  std::set<std::string> aggregates;
  /// Those that may give another value in another task, such as `random` and `now`.
  std::set<std::string> unstable;
  std::multimap<std::string, std::string> macros;  ///< With their definitions.
};

}  // namespace shoal::sql
