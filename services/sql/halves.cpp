#include "sql/halves.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace shoal::sql {
namespace {

std::vector<std::string> names_for(const Relation& relation) {
  std::vector<std::string> names;
  while (names.size() < relation.types.size()) names.push_back(Exports::name_at(names.size()));
  return names;
}

}  // namespace

bool any_in_upper_clauses(Json& node, const std::function<bool(Json&)>& test) {
  return std::ranges::any_of(upper_clauses,
                             [&](const char* clause) { return any_expression(node[clause], test); });
}

std::optional<std::size_t> Exports::find(const Json& expression) const {
  const auto found = std::ranges::find(identities_, scope_.identity_of(expression));
  return found == identities_.end() ? std::nullopt : std::optional<std::size_t>(found - identities_.begin());
}

std::size_t Exports::append(Json expression) {
  identities_.push_back(scope_.identity_of(expression));
  expression["alias"] = "";
  list.push_back(std::move(expression));
  return list.size() - 1;
}

std::size_t Exports::add(const Json& expression) {
  const auto found = find(expression);
  return found ? *found : append(expression);
}

void Exports::redirect(Json& expressions,
                       const std::function<std::optional<std::size_t>(const Json&)>& position_of) {
  walk_expressions(expressions, [&](Json& each) {
    if (const auto position = position_of(each)) {
      Json reference = column_ref({name_at(*position)});
      reference["alias"] = each["alias"];
      each = std::move(reference);
      return false;
    }
    const auto kind = class_of(each);
    if (kind == "LAMBDA" || kind == "STAR" || kind == "POSITIONAL_REFERENCE" ||
        each["type"] == "GROUPING_FUNCTION" ||
        (kind == "SUBQUERY" &&
         each["subquery"]["node"].value("from_table", Json::object()).value("alias", "") != settled_alias)) {
      throw Unprovable(
          "a lambda, a star with options, GROUPING or a correlated subquery follows its aggregates or "
          "windows");
    }
    return true;
  });
}

void Exports::redirect_columns(Json& expressions) {
  redirect(expressions, [&](const Json& each) {
    return class_of(each) == "COLUMN_REF" && scope_.names_a_column(each, scope_.own)
               ? std::optional(add(each))
               : std::nullopt;
  });
}

Json Exports::lower_half(const Json& node) const {
  Json lower = select_node(node["from_table"], list.empty() ? Json::array({true_literal()}) : list);
  lower["where_clause"] = node["where_clause"];
  return lower;
}

Json Exports::table(const Relation& relation) {
  return table_ref(relation.name(), "shoal", names_for(relation));
}

std::string Exports::name_at(std::size_t position) { return fmt::format("shoal_{}", position); }

Scope scope_of(const Relation& relation) {
  return {.members = {{.alias = "shoal", .names = names_for(relation), .relation = relation}}, .own = {0, 1}};
}

Rows rows_of(const Relation& relation) {
  Rows rows{.like = relation, .hashed_as = relation.hashed_as};
  if (relation.key.size() == 1) rows.deciding_columns = {{0, relation.key[0]}};
  return rows;
}

std::optional<std::size_t> deciding_position(const Scope& scope, const Json& expressions, const Rows& rows) {
  for (std::size_t i = 0; i < expressions.size(); ++i) {
    const auto column = scope.column_of(expressions[i], scope.own);
    if (column && std::ranges::count(rows.deciding_columns, *column) != 0) return i;
  }
  return {};
}

Relation in_place(Workbench& bench, const Scope& scope, const Json& node, const Rows& rows,
                  const std::string& note) {
  const bool has_both = !rows.note.empty() && !note.empty();
  Relation relation = bench.define(bench.text_of(node), rows.like, rows.note + (has_both ? "; " : "") + note);
  const auto position = deciding_position(scope, node["select_list"], rows);
  if (position && relation.types.size() == node["select_list"].size()) {
    relation.key = {*position};
    relation.hashed_as = rows.hashed_as;
  }
  return relation;
}

Relation brought_together(Workbench& bench, const Relation& relation, const Positions& key) {
  return key.empty() ? in_one_task(bench.gathered(relation)) : bench.hashed(relation, key);
}

}  // namespace shoal::sql
