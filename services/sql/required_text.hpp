#pragma once

#include "sql/syntax.hpp"

namespace shoal::sql {

/// A text that a line of the table must hold if it is to matter to the query; or empty. A search through many
/// lines at once is several times as fast as DuckDB's through each.
std::string required_text(Json& query, const std::string& table);

}  // namespace shoal::sql
