#pragma once

#include "sql/workbench.hpp"

namespace shoal::sql {

/// An input or a common table expression.
struct NamedTable {
  std::vector<std::string> columns;
  Json node;  ///< Null for an input.
  std::size_t uses = 0;
  std::optional<Relation> relation;  ///< Once it is planned.
};

/// By the name that now stands for each in the tree.
using NamedTables = std::map<std::string, NamedTable>;

/// Gives each table that the tree names a relation's name, an alias and its columns' names, and takes the
/// common table expressions out. Any part of the tree can then be described on its own. Throws `Unprovable`
/// if the tree has something that only one DuckDB can be trusted with.
NamedTables bind_names(Workbench& bench, const job::Query& query, Json& tree);

/// The columns of a query, under the names that they have in a FROM; or nothing if it refers to an outer
/// query.
std::optional<tables::Schema> columns_on_its_own(Workbench& bench, const Json& node);

/// `names`, with the first replaced by those that a table's alias gives.
std::vector<std::string> renamed(std::vector<std::string> names, const Json& aliases);

using Positions = std::vector<std::size_t>;

Positions first_positions(std::size_t count);

/// Such as `c2` and `c0`, as a relation calls its columns.
std::vector<std::string> names_at(const Positions& positions);

}  // namespace shoal::sql
