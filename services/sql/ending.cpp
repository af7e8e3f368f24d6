#include "sql/ending.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sql/names.hpp"

namespace shoal::sql {
namespace {

/// Finds the columns that ORDER BY and DISTINCT ON name, and adds those that the list lacks.
class ColumnFinder {
 public:
  ColumnFinder(Json& node, const tables::Schema& columns)
      : node_(node), columns_(columns), count_(columns.size()) {}

  std::size_t position_of(Json expression, bool may_add) {
    if (const auto number = whole_number_in(expression)) return *number - 1;
    if (class_of(expression) == "COLUMN_REF" && expression["column_names"].size() == 1) {
      const auto name_of = [](const tables::Column& column) { return tables::folded(column.name); };
      const auto name = tables::folded(expression["column_names"][0].get<std::string>());
      const auto matches = std::ranges::count(columns_, name, name_of);
      if (matches > 1) throw Unprovable("it sorts by a name that two columns have");
      if (matches == 1) return std::ranges::find(columns_, name, name_of) - columns_.begin();
    }
    const auto is_star = [](const Json& each) { return class_of(each) == "STAR"; };
    if (node_["type"] != "SELECT_NODE" || class_of(expression) == "CONSTANT" ||
        class_of(expression) == "PARAMETER" || class_of(expression) == "POSITIONAL_REFERENCE" ||
        any_expression(expression, is_star)) {
      throw Unprovable("it sorts by something that is not one of its columns");
    }
    Json& list = node_["select_list"];
    for (std::size_t i = 0; i < list.size() && list.size() == count_; ++i) {
      Json item = list[i];
      item["alias"] = "";
      if (item == expression) return i;
    }
    if (!may_add) throw Unprovable("DISTINCT is sorted by something that is not one of its columns");
    list.push_back(std::move(expression));
    return count_++;
  }

 private:
  Json& node_;
  const tables::Schema& columns_;
  std::size_t count_;
};

std::string count_in_sql(const Json& expression) {
  if (expression.is_null()) return {};
  if (const auto number = whole_number_in(expression)) return std::to_string(*number);
  if (class_of(expression) != "PARAMETER") throw Unprovable("its LIMIT or OFFSET is not a plain number");
  return fmt::format("CAST(${} AS BIGINT)", expression["identifier"].get<std::string>());
}

std::string order_clause(const Ending& ending) {
  std::vector<std::string> orders;
  orders.reserve(ending.orders.size());
  for (const auto& [column, direction] : ending.orders)
    orders.push_back(fmt::format("c{} {}", column, direction));
  return orders.empty() ? "" : " ORDER BY " + tables::listed(orders);
}

/// An expression whose bytes sort as the rows do. Nothing for types that ORDER BY first brings to a normal
/// form.
std::optional<std::string> sort_key_of(const Relation& rows, const Ending& ending) {
  std::vector<std::string> arguments;
  for (const auto& [column, direction] : ending.orders) {
    for (const char* type : {"INTERVAL", "TIME WITH TIME ZONE", "BIT", "VARIANT"}) {
      if (rows.types[column].find(type) != std::string::npos) return {};
    }
    arguments.push_back(fmt::format("c{}, '{}'", column, direction));
  }
  // Without a text, a key of up to eight bytes would be a BIGINT and not a BLOB.
  return fmt::format("create_sort_key({}, '', 'ASC NULLS LAST')", tables::listed(arguments));
}

Relation apply_distinct(Workbench& bench, Relation rows, const Ending& ending) {
  const auto names = names_at(ending.distinct_on);
  const Positions key = names.empty() ? first_positions(rows.types.size()) : ending.distinct_on;
  const auto query_on = [&](const Relation& from) {
    return names.empty() ? "SELECT DISTINCT * FROM " + from.in_sql()
                         : fmt::format("SELECT DISTINCT ON ({}) * FROM {}{}", tables::listed(names),
                                       from.in_sql(), order_clause(ending));
  };
  const bool is_together = !rows.key.empty() && std::ranges::all_of(rows.key, [&](std::size_t column) {
    return std::ranges::count(key, column) != 0;
  });
  if (rows.spread == Spread::split && !is_together)
    rows = bench.hashed(bench.define(query_on(rows), rows, "drop the task's own duplicates"), key);
  return with_key_of(rows, bench.define(query_on(rows), rows, "drop duplicates"));
}

}  // namespace

Ending take_ending(Json& node, const tables::Schema& columns) {
  Ending ending{.visible_columns = columns.size()};
  ColumnFinder finder(node, columns);
  for (const Json& modifier : std::exchange(node["modifiers"], Json::array())) {
    if (modifier["type"] == "DISTINCT_MODIFIER") {
      ending.distinct = true;
      for (const Json& target : modifier["distinct_on_targets"])
        ending.distinct_on.push_back(finder.position_of(target, true));
    } else if (modifier["type"] == "ORDER_MODIFIER" && ending.limit.empty() && ending.offset.empty()) {
      for (const Json& order : modifier["orders"]) {
        const auto direction = fmt::format(
            "{} NULLS {}", order["type"] == "DESCENDING" ? "DESC" : "ASC",
            order["null_order"] == "NULLS_FIRST" || order["null_order"] == "NULLS FIRST" ? "FIRST" : "LAST");
        const Json& key = order["expression"];
        if (class_of(key) == "STAR" && key["expr"].is_null()) {
          for (std::size_t column = 0; column < columns.size(); ++column)
            ending.orders.push_back({column, direction});
        } else {
          ending.orders.push_back(
              {finder.position_of(key, !ending.distinct || !ending.distinct_on.empty()), direction});
        }
      }
    } else if (modifier["type"] == "LIMIT_MODIFIER" && modifier["limit_type"] == "ROW_COUNT") {
      ending.limit = count_in_sql(modifier["limit"]);
      ending.offset = count_in_sql(modifier["offset"]);
    } else {
      throw Unprovable("it has a LIMIT in percent");
    }
  }
  return ending;
}

Relation apply_ending(Workbench& bench, Relation rows, const Ending& ending, bool may_split_order) {
  if (ending.distinct) rows = apply_distinct(bench, rows, ending);
  const auto& [visible_columns, distinct, distinct_on, orders, limit, offset] = ending;
  const bool counts = !limit.empty() || !offset.empty();
  if (!counts && orders.empty() && visible_columns == rows.types.size()) return rows;

  std::string note;
  if (rows.spread == Spread::split && !limit.empty()) {
    rows = bench.define(fmt::format("FROM {}{} LIMIT {} + {}", rows.in_sql(), order_clause(ending), limit,
                                    offset.empty() ? "0" : offset),
                        rows, "keep the task's first rows, as many as the LIMIT could want");
  }
  const auto sort_key = sort_key_of(rows, ending);
  if (rows.spread == Spread::split && !counts && !orders.empty() && may_split_order && sort_key)
    return bench.sorted(rows, visible_columns, order_clause(ending), *sort_key);
  if (rows.spread == Spread::split && (counts || !orders.empty())) {
    rows = in_one_task(bench.gathered(rows));
    note = counts      ? "take the rows that the LIMIT or OFFSET wants"
           : !sort_key ? "sort in one task, since a key's type has no ranges of bytes"
                       : "sort in one task, since the rows are few or are not the result yet";
  }
  if (!limit.empty() && limit.find('$') == std::string::npos)
    rows.rows = rows.unfiltered_rows = std::min(rows.rows, std::stod(limit));
  return bench.define(fmt::format("SELECT {} FROM {}{}{}{}", tables::numbered_columns(visible_columns),
                                  rows.in_sql(), order_clause(ending), limit.empty() ? "" : " LIMIT " + limit,
                                  offset.empty() ? "" : " OFFSET " + offset),
                      rows, note);
}

}  // namespace shoal::sql
