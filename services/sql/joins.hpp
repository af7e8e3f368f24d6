#pragma once

#include "sql/scope.hpp"

namespace shoal::sql {

/// How the rows of a SELECT's FROM and WHERE lie among the tasks.
struct Rows {
  Relation like;  ///< Has their spread and their size.
  /// Rows that agree in any one of these columns are in one task.
  std::vector<ColumnId> deciding_columns;
  std::string hashed_as;  ///< If it is their hash as this type that decides.
  std::string note;
};

/// The members that `arrange_joins` would divide by one key, if it would leave another large one whole.
std::vector<std::size_t> members_to_join_first(Workbench& bench, const Scope& scope, Json& node);

/// Chooses for each member of the scope whether it stays split, is exchanged by a key or is whole in every
/// task, and makes the node read it so.
Rows arrange_joins(Workbench& bench, const Scope& scope, Json& node);

}  // namespace shoal::sql
