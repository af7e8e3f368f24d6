#pragma once

#include <string>
#include <string_view>
#include <vector>

/// Columns, and the spelling of SQL.
namespace shoal::tables {

struct Column {
  std::string name;
  std::string type;  ///< As DuckDB spells it.

  bool operator==(const Column&) const = default;
};

using Schema = std::vector<Column>;

std::vector<std::string> names_of(const Schema& columns);
/// A name that SQL would take for an earlier one gets `_1`, or a higher number.
std::vector<std::string> made_unique(std::vector<std::string> names);

std::string sql_name(std::string_view name);
std::string sql_text(std::string_view text);

/// SQL's names ignore the case of ASCII letters.
std::string folded(std::string_view name);

bool is_integer_type(std::string_view type);
bool is_number_type(std::string_view type);

/// The parts with commas between them.
std::string listed(const std::vector<std::string>& parts);

/// `c0, c1, …`: names for columns that go by their position.
std::string numbered_columns(std::size_t count);

/// A `SELECT` from the query that calls its columns `c0, c1, …`.
std::string select_from(const std::string& query, std::size_t columns, const std::string& selection);

}  // namespace shoal::tables
