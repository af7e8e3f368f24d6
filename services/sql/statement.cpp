#include "sql/statement.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal::sql {

using tables::folded;

Statement read_statement(tables::Connection& connection, const job::Query& query) {
  Statement statement{query.text.substr(0, query.text.find_last_not_of("; \t\r\n") + 1)};
  statement.tree = parse(connection, statement.text);
  if (statement.tree.is_null()) {
    connection.check_syntax(query.text);
    fail(Fault::invalid, "a query must be one SELECT statement; a PIVOT must list its columns with IN");
  }
  for (auto at = statement.text.rfind(';'); at != std::string::npos; at = statement.text.rfind(';')) {
    if (parse(connection, statement.text.substr(0, at)) != statement.tree) break;
    statement.text.resize(at);
  }
  // DuckDB would open such a file itself, and guess its types from a sample.
  walk(statement.tree, [&](const Json& each) {
    if (!class_of(each).empty()) ++statement.expressions;
    const std::string name = is_base_table(each) ? each["table_name"] : "";
    const auto is_input = [&](const job::Table& table) { return folded(table.name) == folded(name); };
    if (name.find_first_of("./") != std::string::npos && std::ranges::none_of(query.tables, is_input))
      fail(Fault::invalid, "{} is not a table; name the file as an input, or with --table NAME=PATH",
           quote(name));
    const auto function =
        each.value("type", Json()) == "TABLE_FUNCTION" ? function_name(each["function"]) : "";
    if (function.starts_with("read_") || function == "parquet_scan")
      fail(Fault::invalid,
           "a query cannot open files with {}; name them as an input, or with --table NAME=PATH",
           quote(function));
    return true;
  });
  return statement;
}

}  // namespace shoal::sql
