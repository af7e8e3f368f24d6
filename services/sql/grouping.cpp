#include "sql/grouping.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "sql/halves.hpp"
#include "sql/windows.hpp"

namespace shoal::sql {
namespace {

/// The groups and aggregates of a SELECT, as columns in that order.
class Aggregation {
 public:
  Aggregation(Workbench& bench, const Scope& scope, const Json& node, Json groups, Json calls, Json sets)
      : bench_(bench),
        scope_(scope),
        node_(node),
        groups_(std::move(groups)),
        calls_(std::move(calls)),
        sets_(std::move(sets)) {}

  Relation compute(const Rows& rows) {
    if (groups_.empty() && calls_.empty()) throw Unprovable("it has a HAVING with nothing to aggregate");
    if (rows.like.spread != Spread::split) return at_once(rows, {});
    if (has_one_set() && deciding_position(scope_, groups_, rows))
      return at_once(rows, "aggregate the groups, which are whole in each task");
    const auto is_divisible = [&](const Json& call) {
      return !call["distinct"].get<bool>() && merging_of(call) != Merging::none;
    };
    if (std::ranges::all_of(calls_, is_divisible)) return in_two_phases(rows);

    // The rows themselves must travel.
    Exports exports(scope_);
    Json groups = Json::array();
    for (const Json& group : groups_) groups.push_back(column_ref({Exports::name_at(exports.append(group))}));
    const auto distinct = groups_.empty() ? sole_distinct_argument() : Json();
    if (!distinct.is_null()) exports.append(distinct);
    const Positions key = first_positions(has_one_set() ? exports.list.size() : 0);
    Json calls = calls_;
    exports.redirect_columns(calls);
    Json lower = exports.lower_half(node_);
    if (std::ranges::all_of(calls_, [](const Json& call) { return call["distinct"].get<bool>(); }))
      lower["modifiers"].push_back({{"type", "DISTINCT_MODIFIER"}});

    const Relation below = brought_together(bench_, in_place(bench_, scope_, lower, rows), key);
    const Scope scope = scope_of(below);
    const Json node = select_node(Exports::table(below));
    Aggregation upper(bench_, scope, node, std::move(groups), std::move(calls), sets_);
    if (!distinct.is_null()) return upper.in_two_phases(rows_of(below));
    return upper.at_once(rows_of(below),
                         "aggregate all rows of each group, since an aggregate cannot be computed in parts");
  }

 private:
  enum class Merging { none, same, count, state };

  static Merging merging_of(const Json& call) {
    static const std::map<std::string, Merging, std::less<>> known = [] {
      std::map<std::string, Merging, std::less<>> all{{"count", Merging::count},
                                                      {"count_star", Merging::count}};
      for (const char* name : {"sum", "min", "max", "bool_and", "bool_or", "bit_and", "bit_or", "bit_xor"})
        all[name] = Merging::same;
      for (const char* name :
           {"avg", "mean", "stddev", "stddev_pop", "stddev_samp", "variance", "var_pop", "var_samp"})
        all[name] = Merging::state;
      return all;
    }();
    const auto found = known.find(function_name(call));
    const bool is_plain = call["arguments"].size() <= 1 && call["order_bys"]["orders"].empty() &&
                          !call["export_state"].get<bool>();
    return found != known.end() && is_plain ? found->second : Merging::none;
  }

  [[nodiscard]] bool has_one_set() const {
    return sets_.size() <= 1 && (sets_.empty() || sets_[0].size() == groups_.size());
  }

  /// If equal values of it are in one task, every call can be computed in parts. Null if there is none.
  [[nodiscard]] Json sole_distinct_argument() const {
    Json found;
    for (const Json& call : calls_) {
      const Merging merging = merging_of(call);
      if (merging == Merging::none) return {};
      if (!call["distinct"].get<bool>()) continue;
      const Json& argument = call["arguments"][0]["expression"];
      if (merging == Merging::state ||
          (!found.is_null() && scope_.identity_of(found) != scope_.identity_of(argument)))
        return {};
      found = argument;
    }
    return has_one_set() ? found : Json();
  }

  [[nodiscard]] Json grouped_node(const Json& calls) const {
    Exports all(scope_);
    for (const Json& each : groups_) all.append(each);
    for (const Json& each : calls) all.append(each);
    Json node = all.lower_half(node_);
    group_by_position(node, groups_.size());
    return node;
  }

  [[nodiscard]] Rows as_groups(Rows rows) const {
    rows.like.rows = rows.like.unfiltered_rows = groups_.empty() ? 1 : rows.like.rows / 4;
    return rows;
  }

  Relation at_once(const Rows& rows, const std::string& note) {
    Json node = grouped_node(calls_);
    if (!has_one_set()) node["group_sets"] = sets_;
    return in_place(bench_, scope_, node, as_groups(rows), note);
  }

  Relation in_two_phases(const Rows& rows) {
    Json partials = calls_;
    auto list = names_at(first_positions(groups_.size()));
    const auto grouping = grouping_clause(list);
    for (Json& call : partials) {
      const auto column = fmt::format("c{}", list.size());
      const Merging merging = merging_of(call);
      if (merging == Merging::state) {
        list.push_back(fmt::format("finalize(combine_aggr(to_aggregate_state({}, '{}', [{}])))", column,
                                   function_name(call), tables::sql_text(argument_type(call))));
        call["export_state"] = true;
        // As a plain struct, the state has a type that can be named.
        Json wrapper = parse(bench_.setup.connection, "SELECT struct_concat(0)")["select_list"][0];
        wrapper["arguments"][0]["expression"] = std::move(call);
        call = std::move(wrapper);
      } else {
        list.push_back(merging == Merging::count ? fmt::format("coalesce(sum({}), 0)::BIGINT", column)
                                                 : fmt::format("{}({})", function_name(call), column));
      }
    }
    Relation parts =
        in_place(bench_, scope_, grouped_node(partials), as_groups(rows), "aggregate the task's own rows");
    const Positions key = first_positions(has_one_set() ? groups_.size() : 0);
    parts = brought_together(bench_, parts, key);
    const auto sql = fmt::format("SELECT {} FROM {}{}", tables::listed(list), parts.in_sql(), grouping);
    return with_key_of(parts, bench_.define(sql, parts, "merge the tasks' aggregates"));
  }

  /// The type that DuckDB casts the argument to, by which it knows the state.
  [[nodiscard]] std::string argument_type(const Json& call) const {
    if (function_name(call) != "avg" && function_name(call) != "mean") return "DOUBLE";
    Exports exports(scope_);
    exports.append(call["arguments"][0]["expression"]);
    const auto type = bench_.describe(bench_.text_of(exports.lower_half(node_)))[0].type;
    static const std::map<std::string, std::string, std::less<>> widened{
        {"TINYINT", "BIGINT"},        {"UTINYINT", "BIGINT"},        {"USMALLINT", "BIGINT"},
        {"UINTEGER", "BIGINT"},       {"UBIGINT", "HUGEINT"},        {"UHUGEINT", "DOUBLE"},
        {"BIGNUM", "DOUBLE"},         {"FLOAT", "DOUBLE"},           {"DATE", "TIMESTAMP"},
        {"TIMESTAMP_S", "TIMESTAMP"}, {"TIMESTAMP_MS", "TIMESTAMP"}, {"TIMESTAMP_NS", "TIMESTAMP"}};
    const auto found = widened.find(type);
    return found == widened.end() ? type : found->second;
  }

  [[nodiscard]] std::string grouping_clause(const std::vector<std::string>& columns) const {
    if (has_one_set()) return columns.empty() ? "" : " GROUP BY " + tables::listed(columns);
    std::vector<std::string> sets;
    for (const Json& set : sets_) {
      std::vector<std::string> members;
      for (const std::size_t index : set) members.push_back(columns[index]);
      sets.push_back('(' + tables::listed(members) + ')');
    }
    return fmt::format(" GROUP BY GROUPING SETS ({})", tables::listed(sets));
  }

  Workbench& bench_;
  const Scope& scope_;
  const Json& node_;
  Json groups_;
  Json calls_;
  Json sets_;
};

/// What an entry of GROUP BY stands for, which may be a position in the list or an alias.
Json grouped_expression(const Scope& scope, const Json& node, const Json& entry) {
  if (const auto position = whole_number_in(entry)) return node["select_list"].at(*position - 1);
  if (class_of(entry) != "COLUMN_REF" || scope.names_a_column(entry, scope.own) ||
      entry["column_names"].size() != 1)
    return entry;
  const Json* item = item_with_alias(node, entry["column_names"][0]);
  return item != nullptr ? *item : entry;
}

}  // namespace

void expand_group_by_all(const Workbench& bench, Json& node) {
  if (node["aggregate_handling"] == "STANDARD_HANDLING") return;
  node["aggregate_handling"] = "STANDARD_HANDLING";
  node["group_expressions"] = node["group_sets"] = Json::array();
  bool aggregates = false;
  for (std::size_t position = 1; Json & item : node["select_list"]) {
    const auto has = [&](std::string_view kind) {
      return any_expression(item, [&](const Json& each) { return class_of(each) == kind; });
    };
    if (has("WINDOW") || has("STAR") || has("SUBQUERY"))
      throw Unprovable("GROUP BY ALL has a window, a star or a subquery");
    const bool is_aggregated =
        any_expression(item, [&](const Json& each) { return bench.is_aggregate(each); });
    aggregates = aggregates || is_aggregated;
    if (!is_aggregated && has("COLUMN_REF")) {
      node["group_sets"][0].push_back(node["group_expressions"].size());
      node["group_expressions"].push_back(number_literal(position));
    }
    ++position;
  }
  if (!aggregates && node["group_expressions"].empty())
    throw Unprovable("GROUP BY ALL has nothing to group by");
}

Relation compute_list(Workbench& bench, const Scope& scope, Json node, const Rows& rows) {
  const auto is_aggregate = [&](const Json& each) { return bench.is_aggregate(each); };
  const bool aggregates =
      !node["group_sets"].empty() || !node["having"].is_null() || any_in_upper_clauses(node, is_aggregate);
  if (!aggregates) return compute_windows(bench, scope, std::move(node), rows);
  if (rows.like.spread != Spread::split &&
      !(bench.setup.windows_in_steps && any_in_upper_clauses(node, is_window)))
    return in_place(bench, scope, node, rows);

  Exports exports(scope);
  for (const Json& entry : node["group_expressions"]) {
    const Json group = grouped_expression(scope, node, entry);
    // A set may leave out one of the two, and which of them the list then shows goes by their spelling.
    if (node["group_sets"].size() > 1 && exports.find(group))
      throw Unprovable("its grouping sets name one expression in two ways");
    exports.append(group);
  }
  const Json groups = exports.list;
  for (const char* clause : upper_clauses) {
    Exports::redirect(node[clause], [&](const Json& each) {
      return is_aggregate(each) ? exports.add(each) : exports.find(each);
    });
  }
  const Json calls(exports.list.begin() + static_cast<std::ptrdiff_t>(groups.size()), exports.list.end());
  const Relation below = Aggregation(bench, scope, node, groups, calls, node["group_sets"]).compute(rows);

  Json upper = select_node(Exports::table(below), std::move(node["select_list"]));
  upper["where_clause"] = std::move(node["having"]);
  upper["qualify"] = std::move(node["qualify"]);
  Rows passing = rows_of(below);
  if (!upper["where_clause"].is_null()) passing.like.rows = passing.like.unfiltered_rows = below.rows / 10;
  return compute_windows(bench, scope_of(below), std::move(upper), passing);
}

}  // namespace shoal::sql
