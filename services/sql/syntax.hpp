#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <stdexcept>

#include "tables/database.hpp"

/// DuckDB's syntax trees, as `json_serialize_sql` gives them.
namespace shoal::sql {

using Json = nlohmann::json;

/// The planner cannot show that dividing this part of a query keeps its answer. The text says why.
struct Unprovable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The query node of one SELECT statement, without positions; or null for any other text.
Json parse(tables::Connection& connection, const std::string& text);
std::string text_of(tables::Connection& connection, const Json& node);

/// An expression's `class`; empty for anything else.
std::string_view class_of(const Json& json);
/// In lower case, for a call of any kind.
std::string function_name(const Json& call);

/// Whether an expression may read columns that no reference in it names.
bool hides_columns(const Json& expression);

inline bool is_query_node(const Json& json) { return json.is_object() && json.contains("cte_map"); }
inline bool is_base_table(const Json& json) {
  return json.is_object() && json.value("type", Json()) == "BASE_TABLE";
}

/// Calls `visit` with each object from the top down. It returns whether to go on below that one.
void walk(Json& json, const std::function<bool(Json&)>& visit);
/// As `walk`, for expressions alone, and not into subqueries.
void walk_expressions(Json& json, const std::function<bool(Json&)>& visit);
bool any_expression(Json& json, const std::function<bool(Json&)>& test);

/// The parts of a condition that AND joins. It may be null.
std::vector<Json*> conjuncts_of(Json& condition);

/// The value of a literal such as `3`.
std::optional<std::uint64_t> whole_number_in(const Json& expression);

Json column_ref(const std::vector<std::string>& names);
Json number_literal(std::uint64_t number);
Json true_literal();
Json table_ref(const std::string& name, const std::string& alias, const std::vector<std::string>& columns);
Json cross_join(Json left, Json right);
/// The conditions joined by AND; null for none.
Json conjunction(const Json& conditions);
/// With no `list`, it selects `*`.
Json select_node(Json from, Json list = {});
/// `SELECT … GROUP BY 1, 2, …`, for the first `count` items of the node's list.
void group_by_position(Json& node, std::size_t count);

}  // namespace shoal::sql
