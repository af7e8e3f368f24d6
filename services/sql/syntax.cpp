#include "sql/syntax.hpp"

#include <charconv>

#include "base/error.hpp"

namespace shoal::sql {
namespace {

Json expression(const char* its_class, const char* type, Json fields) {
  fields.update({{"class", its_class}, {"type", type}, {"alias", ""}});
  return fields;
}

Json literal(const char* kind, const std::string& text) {
  return expression("CONSTANT", "VALUE_CONSTANT", {{"literal", {{"kind", kind}, {"text", text}}}});
}

}  // namespace

Json parse(tables::Connection& connection, const std::string& text) {
  const auto answer =
      connection.ask(fmt::format("SELECT json_serialize_sql({})::VARCHAR", tables::sql_text(text)));
  // The parser's own way to drop keys takes time with the square of a list's length.
  auto tree = Json::parse(answer[0][0]);
  walk(tree, [](Json& object) {
    std::erase_if(object.get_ref<Json::object_t&>(),
                  [](const auto& entry) { return entry.first.starts_with("query_location"); });
    return true;
  });
  return tree["statements"].size() == 1 ? std::move(tree["statements"][0]["node"]) : Json();
}

std::string text_of(tables::Connection& connection, const Json& node) {
  const auto tree = fmt::format(R"({{"error":false,"statements":[{{"node":{}}}]}})", node.dump());
  return connection.ask(fmt::format("SELECT json_deserialize_sql({})", tables::sql_text(tree)))[0][0];
}

std::string_view class_of(const Json& json) {
  const auto found = json.find("class");
  return found == json.end() ? std::string_view() : found->get_ref<const std::string&>();
}

std::string function_name(const Json& call) { return tables::folded(call.value("function_name", "")); }

bool hides_columns(const Json& expression) {
  const auto kind = class_of(expression);
  return kind == "SUBQUERY" || kind == "LAMBDA" || kind == "STAR" || kind == "POSITIONAL_REFERENCE";
}

void walk(Json& json, const std::function<bool(Json&)>& visit) {
  if (json.is_object() && !visit(json)) return;
  if (!json.is_structured()) return;
  for (Json& child : json) walk(child, visit);
}

void walk_expressions(Json& json, const std::function<bool(Json&)>& visit) {
  walk(json, [&](Json& object) {
    if (is_query_node(object)) return &object == &json;
    return class_of(object).empty() || visit(object);
  });
}

bool any_expression(Json& json, const std::function<bool(Json&)>& test) {
  bool found = false;
  walk_expressions(json, [&](Json& each) { return !(found = found || test(each)); });
  return found;
}

std::vector<Json*> conjuncts_of(Json& condition) {
  if (condition.is_null()) return {};
  if (condition["type"] != "CONJUNCTION_AND") return {&condition};
  std::vector<Json*> all;
  for (Json& child : condition["children"]) std::ranges::copy(conjuncts_of(child), std::back_inserter(all));
  return all;
}

std::optional<std::uint64_t> whole_number_in(const Json& expression) {
  if (class_of(expression) != "CONSTANT" || expression["literal"]["kind"] != "INTEGER") return {};
  const std::string text = expression["literal"]["text"];
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && *end == '\0' ? std::optional(number) : std::nullopt;
}

Json column_ref(const std::vector<std::string>& names) {
  return expression("COLUMN_REF", "COLUMN_REF", {{"column_names", names}});
}

Json number_literal(std::uint64_t number) { return literal("INTEGER", std::to_string(number)); }
Json true_literal() { return literal("BOOLEAN", "true"); }

Json table_ref(const std::string& name, const std::string& alias, const std::vector<std::string>& columns) {
  return {{"type", "BASE_TABLE"},
          {"alias", alias},
          {"table_name", name},
          {"column_name_alias", columns},
          {"qualified_name", {{"path", Json::array({name})}}}};
}

Json cross_join(Json left, Json right) {
  return {{"type", "JOIN"},
          {"left", std::move(left)},
          {"right", std::move(right)},
          {"join_type", "INNER"},
          {"ref_type", "CROSS"},
          {"condition", nullptr},
          {"using_columns", Json::array()}};
}

Json conjunction(const Json& conditions) {
  if (conditions.size() <= 1) return conditions.empty() ? Json() : conditions[0];
  return expression("CONJUNCTION", "CONJUNCTION_AND", {{"children", conditions}});
}

Json select_node(Json from, Json list) {
  if (list.is_null()) list.push_back(expression("STAR", "STAR", {{"exclude_list", Json::array()}}));
  return {{"type", "SELECT_NODE"},
          {"modifiers", Json::array()},
          {"cte_map", {{"map", Json::array()}}},
          {"select_list", std::move(list)},
          {"from_table", std::move(from)},
          {"where_clause", nullptr},
          {"group_expressions", Json::array()},
          {"group_sets", Json::array()},
          {"aggregate_handling", "STANDARD_HANDLING"},
          {"having", nullptr},
          {"qualify", nullptr}};
}

void group_by_position(Json& node, std::size_t count) {
  node["group_expressions"] = node["group_sets"] = Json::array();
  for (std::size_t i = 0; i < count; ++i) {
    node["group_expressions"].push_back(number_literal(i + 1));
    node["group_sets"][0].push_back(i);
  }
}

}  // namespace shoal::sql
