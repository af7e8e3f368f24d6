#include "tables/schema.hpp"

#include <fmt/format.h>

#include <set>

#include "base/letters.hpp"

namespace shoal::tables {
namespace {

std::string enclosed(std::string_view text, char mark) {
  std::string result(1, mark);
  for (const char byte : text) result.append(byte == mark ? 2 : 1, byte);
  return result + mark;
}

}  // namespace

std::vector<std::string> names_of(const Schema& columns) {
  std::vector<std::string> names;
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

std::vector<std::string> made_unique(std::vector<std::string> names) {
  std::set<std::string> taken;
  for (auto& name : names) {
    const std::string wanted = name;
    for (int repeat = 1; !taken.insert(folded(name)).second; ++repeat)
      name = fmt::format("{}_{}", wanted, repeat);
  }
  return names;
}

std::string sql_name(std::string_view name) { return enclosed(name, '"'); }
std::string sql_text(std::string_view text) { return enclosed(text, '\''); }

std::string folded(std::string_view name) { return lower_case(name); }

bool is_integer_type(std::string_view type) { return type.ends_with("INT") || type.ends_with("INTEGER"); }

bool is_number_type(std::string_view type) {
  return is_integer_type(type) || type == "DOUBLE" || type == "FLOAT" ||
         (type.starts_with("DECIMAL(") && type.ends_with(')'));
}

std::string listed(const std::vector<std::string>& parts) { return fmt::to_string(fmt::join(parts, ", ")); }

std::string numbered_columns(std::size_t count) {
  std::string names;
  for (std::size_t i = 0; i < count; ++i) names += fmt::format("{}c{}", i == 0 ? "" : ", ", i);
  return names;
}

std::string select_from(const std::string& query, std::size_t columns, const std::string& selection) {
  // The line feed ends any comment.
  return fmt::format("SELECT {} FROM ({}\n) AS r({})", selection, query, numbered_columns(columns));
}

}  // namespace shoal::tables
