#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>

#include "sql/syntax.hpp"

namespace shoal::sql {

/// What DuckDB says of its functions. Asking takes 30 ms, so it is kept with the database.
struct FunctionCatalog {
  explicit FunctionCatalog(tables::Connection& connection);

  std::set<std::string> aggregates;
  /// Those that may give another value in another task, such as `random` and `now`.
  std::set<std::string> unstable;
  std::multimap<std::string, std::string> macros;  ///< With their definitions.
};

// Many queries call only these, and then need no catalog. None is unstable or a macro.
inline constexpr std::array usual_aggregates{"avg", "count", "count_star", "max", "min", "sum"};
inline constexpr std::array usual_scalars{"+",
                                          "-",
                                          "*",
                                          "/",
                                          "//",
                                          "%",
                                          "||",
                                          "~~",
                                          "!~~",
                                          "~~*",
                                          "abs",
                                          "concat",
                                          "contains",
                                          "date_part",
                                          "date_trunc",
                                          "ends_with",
                                          "length",
                                          "list_value",
                                          "lower",
                                          "regexp_extract",
                                          "regexp_matches",
                                          "replace",
                                          "round",
                                          "starts_with",
                                          "string_split",
                                          "substr",
                                          "substring",
                                          "trim",
                                          "unnest",
                                          "upper",
                                          "year"};

/// What the planner must know of a function, by its name in lower case.
class Functions {
 public:
  /// It fills in the catalog when that is first needed.
  Functions(tables::Connection& connection, std::optional<FunctionCatalog>& catalog)
      : connection_(connection), catalog_(catalog) {}

  [[nodiscard]] bool is_aggregate(const std::string& name) const;
  [[nodiscard]] bool calls_aggregate(const Json& expression) const;
  [[nodiscard]] bool is_unstable(const std::string& name) const;
  /// Empty unless it is a macro.
  [[nodiscard]] std::vector<std::string> definitions_of(const std::string& name) const;

 private:
  /// Null for a usual function.
  [[nodiscard]] const FunctionCatalog* catalog_for(const std::string& name) const;

  tables::Connection& connection_;
  std::optional<FunctionCatalog>& catalog_;
};

}  // namespace shoal::sql
