#include "sql/scope.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sql/names.hpp"

namespace shoal::sql {
namespace {

using tables::folded;

std::vector<std::string> folded_names(const Json& reference) {
  std::vector<std::string> names;
  for (const Json& name : reference["column_names"]) names.push_back(folded(name.get<std::string>()));
  return names;
}

std::optional<std::size_t> position_in(const Member& member, const std::string& folded_name) {
  const auto found = std::ranges::find(member.names, folded_name, folded);
  return found == member.names.end() ? std::nullopt
                                     : std::optional<std::size_t>(found - member.names.begin());
}

bool is_plain_star(const Json& star) {
  return !star.value("columns", false) && star.value("expr", Json()).is_null() &&
         std::ranges::all_of(
             std::array{"exclude_list", "replace_list", "qualified_exclude_list", "rename_list"},
             [&](const char* key) { return star.value(key, Json()).empty(); });
}

}  // namespace

const Json* item_with_alias(const Json& node, const std::string& alias) {
  const Json* found = nullptr;
  for (const Json& item : node["select_list"]) {
    if (folded(item["alias"].get<std::string>()) == folded(alias)) found = &item;
  }
  return found;
}

Scope::Match Scope::match_within(const Json& reference, const Sight& sight) const {
  const auto names = folded_names(reference);
  Match found;
  for (const bool qualified : {true, false}) {
    for (auto index = sight.first; index < sight.end; ++index) {
      const Member& member = members[index];
      if (member.hidden && !sight.in_join) continue;
      if (qualified && (names.size() < 2 || folded(member.alias) != names[0])) continue;
      if (const auto column = position_in(member, names[qualified ? 1 : 0]))
        found = {found.count + 1, {index, *column}, names.size() == (qualified ? 2 : 1)};
    }
    if (found.count != 0) break;
  }
  return found;
}

Scope::Match Scope::match(const Json& reference, const Sight& sight) const {
  const Match found = match_within(reference, sight);
  if (found.count != 0 || sight.subquery == nullptr) return found;
  // The subquery's aliases come before the columns outside it.
  const auto name = folded_names(reference)[0];
  const bool is_alias = item_with_alias(*sight.subquery, name) != nullptr ||
                        std::any_of(&members[sight.first], &members[sight.end - 1] + 1,
                                    [&](const Member& member) { return folded(member.alias) == name; });
  return is_alias ? Match{} : match_within(reference, own);
}

std::optional<ColumnId> Scope::column_of(const Json& expression, const Sight& sight) const {
  if (class_of(expression) != "COLUMN_REF") return {};
  const Match found = match(expression, sight);
  return found.count == 1 && found.is_whole ? std::optional(found.id) : std::nullopt;
}

bool Scope::names_a_column(const Json& reference, const Sight& sight) const {
  return match_within(reference, sight).count != 0;
}

std::optional<std::size_t> Scope::sole_member(Json& expression, const Sight& sight) const {
  std::set<std::size_t> seen;
  const bool is_unclear = any_expression(expression, [&](const Json& each) {
    if (class_of(each) != "COLUMN_REF") return hides_columns(each);
    const Match found = match(each, sight);
    seen.insert(found.id.member);
    return found.count != 1;
  });
  return is_unclear || seen.size() != 1 ? std::nullopt : std::optional(*seen.begin());
}

std::vector<std::size_t> Scope::columns_used(std::size_t member, Json& tree,
                                             const std::vector<Json*>& ignored) const {
  const Member& sought = members[member];
  std::set<std::size_t> used;
  const auto use = [&](const std::string& name) {
    if (const auto column = position_in(sought, name)) used.insert(*column);
  };
  bool uses_all = false;
  const std::function<void(Json&, bool)> visit = [&](Json& node, bool stars_count) {
    walk(node, [&](Json& each) {
      if (&each != &node && is_query_node(each)) {
        // A subquery's star stands for its own tables, unless it names another.
        return visit(each, false), false;
      }
      for (const Json& name : each.value("using_columns", Json::array()))
        use(folded(name.get<std::string>()));
      const auto kind = class_of(each);
      if (kind == "STAR") uses_all |= stars_count || !each.value("relation_name", std::string()).empty();
      if (kind == "POSITIONAL_REFERENCE") uses_all = true;
      if (kind == "COLUMN_REF") {
        const auto names = folded_names(each);
        use(names[0]);
        if (names[0] == folded(sought.alias) && (names.size() > 1 || !position_in(sought, names[0]))) {
          uses_all |= names.size() == 1;
          if (names.size() > 1) use(names[1]);
        }
      }
      return true;
    });
  };
  // What is ignored is put aside for the walk.
  std::vector<Json> aside;
  aside.reserve(ignored.size());
  for (Json* expression : ignored) aside.push_back(std::exchange(*expression, Json()));
  visit(tree, true);
  for (std::size_t i = 0; i < aside.size(); ++i) *ignored[i] = std::move(aside[i]);

  return uses_all ? first_positions(sought.names.size()) : std::vector(used.begin(), used.end());
}

std::string Scope::identity_of(Json expression) const {
  expression["alias"] = "";
  walk_expressions(expression, [&](Json& each) {
    if (class_of(each) != "COLUMN_REF") return true;
    const auto id = column_of(each, own);
    each["column_names"] = id ? Json{id->member, id->column} : Json(folded_names(each));
    return false;
  });
  return expression.dump();
}

bool Scope::expand_stars(Json& node) const {
  bool merges_columns = false;
  walk(node["from_table"],
       [&](const Json& each) { return !(merges_columns |= !each.value("using_columns", Json()).empty()); });
  Json list = Json::array();
  for (Json& item : node["select_list"]) {
    const auto table = folded(item.value("relation_name", std::string()));
    const auto shows = [&](const Member& member) {
      return !member.hidden && (table.empty() || folded(member.alias) == table);
    };
    const std::span visible(members.data(), own.end);
    if (class_of(item) != "STAR" || !is_plain_star(item) || merges_columns ||
        std::ranges::none_of(visible, shows)) {
      list.push_back(std::move(item));
      continue;
    }
    for (const Member& member : visible) {
      for (const auto& name : member.names) {
        if (shows(member)) list.push_back(column_ref({member.alias, name}));
      }
    }
  }
  node["select_list"] = std::move(list);
  return !any_expression(node["select_list"], [](const Json& each) { return class_of(each) == "STAR"; });
}

}  // namespace shoal::sql
