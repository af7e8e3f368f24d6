#include "tables/long_numbers.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal::tables {
namespace {

/// Calls `is_sought(key, number)` for each number of a valid object until it returns true. The key is that of
/// the outermost level, with its quotes and escapes.
template <class IsSought>
bool find_number(std::string_view row, IsSought is_sought) {
  std::string_view key;
  std::string_view last_text;
  int depth = 0;
  for (std::size_t at = 0; at < row.size();) {
    const auto start = at;
    const char byte = row[at++];
    if (byte == '"') {
      while (at < row.size() && row[at] != '"') at += row[at] == '\\' ? 2 : 1;
      last_text = row.substr(start, ++at - start);
    } else if (byte >= '0' && byte <= '9') {
      while (at < row.size() && row[at] > ' ' && row[at] != ',' && row[at] != ']' && row[at] != '}') ++at;
      if (is_sought(key, row.substr(start, at - start))) return true;
    } else if (byte == ':' && depth == 1) {
      key = last_text;
    } else {
      depth += static_cast<int>(byte == '{') - static_cast<int>(byte == '}');
    }
  }
  return false;
}

/// Whether it has digits that no DOUBLE would be printed with.
bool is_long_fraction(std::string_view number) {
  const auto point = number.find('.');
  if (point == std::string_view::npos || read_real(number, '.')) return false;
  double value = 0;
  std::from_chars(number.data(), number.data() + number.size(), value);
  return fmt::format("{:.{}f}", value, number.size() - point - 1) != number;
}

/// The type with a HUGEINT for each DOUBLE within it.
std::string with_whole_numbers(std::string type) {
  for (const std::string_view end : {",", ")", "["}) {
    const auto real = fmt::format("DOUBLE{}", end);
    for (auto at = type.find(real); at != std::string::npos; at = type.find(real, at))
      type.replace(at, real.size() - end.size(), "HUGEINT");
  }
  return type;
}

/// Returns whether it has passed a whole number that may be too long for a DOUBLE.
bool refuse_long_fractions(TextFiles& files, const Schema& columns,
                           const std::vector<std::string>& stated_types) {
  constexpr std::size_t most_safe_digits = 15;
  bool has_long_integer = false;
  std::string problem;
  const auto is_rounded = [&](std::string_view key, std::string_view number) {
    if (number.size() <= most_safe_digits) return false;
    has_long_integer = has_long_integer || number.find('.') == std::string_view::npos;
    if (!is_long_fraction(number)) return false;
    const auto name = nlohmann::json::parse(key, nullptr, /*allow_exceptions=*/false);
    const auto column =
        std::ranges::find(columns, name.is_string() ? name.get<std::string>() : "", &Column::name);
    if (column == columns.end()) return false;
    const std::string& stated = stated_types[column - columns.begin()];
    if (stated.find("DOUBLE") != std::string::npos || stated.find("FLOAT") != std::string::npos) return false;
    problem = fmt::format(
        R"({} under the key {} would be rounded; put it in quotes, or give the key a type with DOUBLE in "types")",
        number, quote(column->name));
    return true;
  };
  const auto place =
      files.locate({}, [&](const TextFile&, std::string_view row) { return find_number(row, is_rounded); });
  if (!problem.empty()) fail(Fault::invalid, "{}: {}", place, problem);
  return has_long_integer;
}

/// Outside nested values, a column with such a number gets a type that holds it.
void refuse_long_nested_integers(Connection& connection, TextFiles& files, const std::string& rows_query,
                                 const Column& column) {
  const auto exact_type = with_whole_numbers(column.type);
  if (exact_type == column.type) return;
  const auto found = connection.ask(
      fmt::format("SELECT number::VARCHAR FROM (SELECT row_number() OVER () AS number, r.{} AS value FROM "
                  "({}) AS r) WHERE CASE "
                  "WHEN regexp_matches(value, '[^.0-9][0-9]{{16}}') THEN NOT {} END LIMIT 1",
                  sql_name(column.name), rows_query,
                  survives_cast(fmt::format("TRY_CAST(value AS {})", exact_type), exact_type, column.type)));
  if (found.empty()) return;
  auto rows_left = std::stoull(found[0][0]);
  fail(
      Fault::invalid,
      R"({}: a whole number under the key {} would be rounded, since others make it a DOUBLE; give the key a )"
      R"(type in "types", such as "JSON")",
      files.locate({}, [&](const TextFile&, std::string_view) { return --rows_left == 0; }),
      quote(column.name));
}

}  // namespace

void refuse_rounded_numbers(Connection& connection, TextFiles& files, const Schema& columns,
                            const std::vector<std::string>& stated_types,
                            const std::function<std::string(const Column&)>& json_of) {
  if (!refuse_long_fractions(files, columns, stated_types)) return;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (stated_types[i].empty())
      refuse_long_nested_integers(connection, files, json_of(columns[i]), columns[i]);
  }
}

}  // namespace shoal::tables
