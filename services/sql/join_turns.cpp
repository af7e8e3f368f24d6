#include "sql/join_turns.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sql/grouping.hpp"

namespace shoal::sql {
namespace {

/// Gives each reference to a column its table, so that it means the same anywhere. Returns false if one is
/// not plainly a column or an alias.
bool qualify(Json& expressions, const Scope& scope, const Sight& sight) {
  return !any_expression(expressions, [&](Json& each) {
    if (class_of(each) != "COLUMN_REF") return hides_columns(each);
    const auto id = scope.column_of(each, sight);
    if (id)
      each["column_names"] =
          Json::array({scope.members[id->member].alias, scope.members[id->member].names[id->column]});
    return !id && (sight.in_join || scope.names_a_column(each, sight));
  });
}

/// Adds the conditions of the joins in a FROM. Returns where its members end, or nothing for other joins.
std::optional<std::size_t> collect_conditions(Json ref, std::size_t first, const Scope& scope,
                                              Json& conditions) {
  if (ref["type"] != "JOIN") return first + 1;
  if (ref["join_type"] != "INNER" || !ref["using_columns"].empty()) return {};
  const auto middle = collect_conditions(ref["left"], first, scope, conditions);
  const auto end = middle ? collect_conditions(ref["right"], *middle, scope, conditions) : std::nullopt;
  if (!end || !qualify(ref["condition"], scope, {first, *end, true})) return {};
  for (const Json* conjunct : conjuncts_of(ref["condition"])) conditions.push_back(*conjunct);
  return end;
}

/// Makes the node select from the product of the members, where the conditions hold.
Scope select_product(std::vector<Member> members, const Json& conditions, Json& node) {
  Json from;
  for (const Member& member : members) {
    Json ref = table_ref(member.relation.name(), member.alias, member.names);
    from = from.is_null() ? ref : cross_join(std::move(from), std::move(ref));
  }
  node["where_clause"] = conjunction(conditions);
  Json* rest = &(node["from_table"] = std::move(from));
  for (auto index = members.size(); index-- > 1; rest = &(*rest)["left"])
    members[index].ref = &(*rest)["right"];
  members[0].ref = rest;
  const Sight own{0, members.size()};
  return {std::move(members), own};
}

/// Returns false, and changes nothing, if it cannot be done.
bool join_first(Workbench& bench, Scope& scope, Json& node, const std::vector<std::size_t>& chosen) {
  Json outer = node;
  Json conditions = Json::array();
  if (!collect_conditions(std::exchange(outer["from_table"], Json()), 0, scope, conditions) ||
      !qualify(outer, scope, scope.own))
    return false;
  for (const Json* conjunct : conjuncts_of(outer["where_clause"])) conditions.push_back(*conjunct);
  outer["where_clause"] = nullptr;

  const auto is_chosen = [&](const Json& each) {
    const auto id = scope.column_of(each, scope.own);
    return id && std::ranges::count(chosen, id->member) != 0;
  };
  Json now = Json::array();
  Json later = Json::array();
  for (Json& condition : conditions) {
    const bool needs_others = any_expression(
        condition, [&](const Json& each) { return class_of(each) == "COLUMN_REF" && !is_chosen(each); });
    (needs_others ? later : now).push_back(condition);
  }

  Member joined{.alias = fmt::format("joined_{}", scope.members.size())};
  Json list = Json::array();
  for (Json* expressions : {&outer, &later}) {
    walk_expressions(*expressions, [&](Json& each) {
      if (!is_chosen(each)) return true;
      const Json column = column_ref(each["column_names"]);
      const std::size_t position = std::ranges::find(list, column) - list.begin();
      if (position == list.size()) {
        list.push_back(column);
        joined.names.push_back(fmt::format("shoal_{}_{}", joined.alias, position));
      }
      each["column_names"] = Json::array({joined.alias, joined.names[position]});
      return false;
    });
  }
  if (list.empty()) return false;

  std::vector<Member> first;
  std::vector<Member> others;
  for (std::size_t index = 0; index < scope.members.size(); ++index)
    (std::ranges::count(chosen, index) != 0 ? first : others).push_back(scope.members[index]);
  Json inner = select_node({}, std::move(list));
  const Scope inner_scope = select_product(std::move(first), now, inner);
  const Rows rows = arrange_joins(bench, inner_scope, inner);
  joined.relation = compute_list(bench, inner_scope, inner, rows);
  others.insert(others.begin(), std::move(joined));
  node = std::move(outer);
  scope = select_product(std::move(others), later, node);
  return true;
}

}  // namespace

void join_in_turns(Workbench& bench, Scope& scope, Json& node) {
  while (scope.members.size() > 2 && scope.attached.empty()) {
    const auto chosen = members_to_join_first(bench, scope, node);
    if (chosen.empty() || !join_first(bench, scope, node, chosen)) return;
  }
}

}  // namespace shoal::sql
