#include "sql/windows.hpp"

#include <algorithm>

#include "sql/halves.hpp"

namespace shoal::sql {
namespace {

/// Windows that need the same sort.
struct WindowStep {
  Positions key;
  Json orders;
  std::vector<Json*> windows;  ///< Where they stand in the node. They have lost their PARTITION BY.
};

/// Gives the rows a column for each of the step's windows, and makes the node refer to those.
Relation add_windows(Workbench& bench, const Relation& rows, const WindowStep& step) {
  Json node = select_node(Exports::table(rows));
  Json& list = node["select_list"];
  for (std::size_t position = rows.types.size(); Json * window : step.windows) {
    Json reference = column_ref({Exports::name_at(position++)});
    reference["alias"] = std::exchange((*window)["alias"], "");
    list.push_back(std::exchange(*window, std::move(reference)));
  }
  const auto for_one_key = bench.text_of(node);
  if (step.key.empty())
    return bench.kept(bench.define(for_one_key, rows, "compute windows with no PARTITION BY in one task"));
  for (std::size_t i = 1; i < list.size(); ++i) {
    for (const auto column : step.key)
      list[i]["partitions"].push_back(column_ref({Exports::name_at(column)}));
  }
  return bench.with_keys_apart(rows, bench.text_of(node), for_one_key,
                               "compute the windows of each partition, and of each large one on its own");
}

/// DuckDB sorts a large partition on disk only if its window has no PARTITION BY. So each sort gets a
/// fragment to itself, in which the task can take such partitions one at a time.
Relation compute_in_steps(Workbench& bench, const Scope& scope, Json node, const Rows& rows) {
  Exports exports(scope);
  std::vector<WindowStep> steps;
  any_in_upper_clauses(node, [&](Json& each) {
    if (!is_window(each)) return false;
    Positions key;
    for (const Json& part : std::exchange(each["partitions"], Json::array()))
      key.push_back(exports.add(part));
    std::ranges::sort(key);
    key.erase(std::ranges::unique(key).begin(), key.end());
    const auto is_alike = [&](const WindowStep& step) {
      return step.key == key && step.orders == each["orders"];
    };
    const auto found = std::ranges::find_if(steps, is_alike);
    (found != steps.end() ? *found : steps.emplace_back(WindowStep{key, each["orders"]}))
        .windows.push_back(&each);
    return false;
  });
  for (const char* clause : upper_clauses) exports.redirect_columns(node[clause]);

  std::ranges::stable_sort(steps, {}, &WindowStep::key);
  Relation below = in_place(bench, scope, exports.lower_half(node), rows);
  below.key.clear();  // The first step too must read an exchange, which it can scan again and again.
  for (const WindowStep& step : steps)
    below = add_windows(bench, brought_together(bench, below, step.key), step);
  node["from_table"] = Exports::table(below);
  node["where_clause"] = std::exchange(node["qualify"], nullptr);
  return in_place(bench, scope_of(below), node, rows_of(below));
}

}  // namespace

Relation compute_windows(Workbench& bench, const Scope& scope, Json node, const Rows& rows) {
  if (bench.setup.windows_in_steps && any_in_upper_clauses(node, is_window))
    return compute_in_steps(bench, scope, std::move(node), rows);
  std::optional<Json> common;
  any_in_upper_clauses(node, [&](Json& each) {
    if (!is_window(each)) return false;
    Json shared = Json::array();
    for (const Json& key : each["partitions"]) {
      const auto is_same = [&](const Json& other) {
        return scope.identity_of(other) == scope.identity_of(key);
      };
      if (!common || std::any_of(common->begin(), common->end(), is_same)) shared.push_back(key);
    }
    common = std::move(shared);
    return false;
  });
  if (!common || rows.like.spread != Spread::split || deciding_position(scope, *common, rows))
    return in_place(bench, scope, node, rows);

  Exports exports(scope);
  for (const Json& key : *common) exports.append(key);
  for (const char* clause : upper_clauses) exports.redirect_columns(node[clause]);
  const Relation below = brought_together(bench, in_place(bench, scope, exports.lower_half(node), rows),
                                          first_positions(common->size()));
  node["from_table"] = Exports::table(below);
  node["where_clause"] = nullptr;
  return in_place(bench, scope_of(below), node, rows_of(below),
                  common->empty() ? "compute the windows in one task, since they share no PARTITION BY key"
                                  : "compute the windows of each partition");
}

}  // namespace shoal::sql
