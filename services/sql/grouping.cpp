#include "sql/grouping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"

namespace shoal::sql {
namespace {

using Positions = std::vector<std::size_t>;

constexpr std::array upper_clauses{"select_list", "having", "qualify"};

Positions first_positions(std::size_t count) {
  Positions positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

bool is_window(const Json& expression) { return class_of(expression) == "WINDOW"; }

bool any_in_upper_clauses(Json& node, const std::function<bool(Json&)>& test) {
  return std::ranges::any_of(upper_clauses,
                             [&](const char* clause) { return any_expression(node[clause], test); });
}

/// The expressions that the lower half of a SELECT computes for its upper half, across an exchange.
class Exports {
 public:
  explicit Exports(const Scope& scope) : scope_(scope) {}

  [[nodiscard]] std::optional<std::size_t> find(const Json& expression) const {
    const auto found = std::ranges::find(identities_, scope_.identity_of(expression));
    return found == identities_.end() ? std::nullopt
                                      : std::optional<std::size_t>(found - identities_.begin());
  }

  std::size_t append(Json expression) {
    identities_.push_back(scope_.identity_of(expression));
    expression["alias"] = "";
    list.push_back(std::move(expression));
    return list.size() - 1;
  }

  std::size_t add(const Json& expression) {
    const auto found = find(expression);
    return found ? *found : append(expression);
  }

  /// Rewrites expressions of the upper half. `position_of` says which parts come from below.
  void redirect(Json& expressions,
                const std::function<std::optional<std::size_t>(const Json&)>& position_of) const {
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
           each["subquery"]["node"].value("from_table", Json::object()).value("alias", "") !=
               settled_alias)) {
        throw Unprovable(
            "a lambda, a star with options, GROUPING or a correlated subquery follows its aggregates or "
            "windows");
      }
      return true;
    });
  }

  /// As `redirect`, for each reference to a column.
  void redirect_columns(Json& expressions) {
    redirect(expressions, [&](const Json& each) {
      return class_of(each) == "COLUMN_REF" && scope_.names_a_column(each, scope_.own)
                 ? std::optional(add(each))
                 : std::nullopt;
    });
  }

  /// The node's FROM and WHERE under this list.
  [[nodiscard]] Json lower_half(const Json& node) const {
    Json lower = select_node(node["from_table"], list.empty() ? Json::array({true_literal()}) : list);
    lower["where_clause"] = node["where_clause"];
    return lower;
  }

  /// What the upper half selects from.
  static Json table(const Relation& relation) {
    return table_ref(relation.name(), "shoal", names_for(relation));
  }
  static std::vector<std::string> names_for(const Relation& relation) {
    std::vector<std::string> names;
    while (names.size() < relation.types.size()) names.push_back(name_at(names.size()));
    return names;
  }
  static std::string name_at(std::size_t position) { return fmt::format("shoal_{}", position); }

  Json list = Json::array();

 private:
  const Scope& scope_;
  std::vector<std::string> identities_;
};

/// A scope of one relation, as `Exports::table` names it.
Scope scope_of(const Relation& relation) {
  return {.members = {{.alias = "shoal", .names = Exports::names_for(relation), .relation = relation}},
          .own = {0, 1}};
}

Rows rows_of(const Relation& relation) {
  Rows rows{.like = relation, .hashed_as = relation.hashed_as};
  if (relation.key.size() == 1) rows.deciding_columns = {{0, relation.key[0]}};
  return rows;
}

/// The first of the expressions whose value is in one task only.
std::optional<std::size_t> deciding_position(const Scope& scope, const Json& expressions, const Rows& rows) {
  for (std::size_t i = 0; i < expressions.size(); ++i) {
    const auto column = scope.column_of(expressions[i], scope.own);
    if (column && std::ranges::count(rows.deciding_columns, *column) != 0) return i;
  }
  return {};
}

/// For a node that each task can run on the rows that it has.
Relation in_place(Workbench& bench, const Scope& scope, const Json& node, const Rows& rows,
                  const std::string& note = {}) {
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

Relation compute_windows(Workbench& bench, const Scope& scope, Json node, const Rows& rows) {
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

  static std::string name_of(const Json& call) {
    return tables::folded(call["function_name"].get<std::string>());
  }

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
    const auto found = known.find(name_of(call));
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
    if (groups_.empty() && calls_.empty()) throw Unprovable("it has a HAVING with nothing to aggregate");
    return in_place(bench_, scope_, node, as_groups(rows), note);
  }

  Relation in_two_phases(const Rows& rows) {
    if (calls_.empty() && groups_.empty()) throw Unprovable("it has a HAVING with nothing to aggregate");
    Json partials = calls_;
    std::vector<std::string> list;
    while (list.size() < groups_.size()) list.push_back(fmt::format("c{}", list.size()));
    const auto grouping = grouping_clause(list);
    for (Json& call : partials) {
      const auto column = fmt::format("c{}", list.size());
      const Merging merging = merging_of(call);
      if (merging == Merging::state) {
        list.push_back(fmt::format("finalize(combine_aggr(to_aggregate_state({}, '{}', [{}])))", column,
                                   name_of(call), tables::sql_text(argument_type(call))));
        call["export_state"] = true;
        // As a plain struct, the state has a type that can be named.
        Json wrapper = parse(bench_.setup.connection, "SELECT struct_concat(0)")["select_list"][0];
        wrapper["arguments"][0]["expression"] = std::move(call);
        call = std::move(wrapper);
      } else {
        list.push_back(merging == Merging::count ? fmt::format("coalesce(sum({}), 0)::BIGINT", column)
                                                 : fmt::format("{}({})", name_of(call), column));
      }
    }
    Relation parts =
        in_place(bench_, scope_, grouped_node(partials), as_groups(rows), "aggregate the task's own rows");
    const Positions key = first_positions(has_one_set() ? groups_.size() : 0);
    parts = brought_together(bench_, parts, key);
    Relation merged =
        bench_.define(fmt::format("SELECT {} FROM {}{}", tables::listed(list), parts.in_sql(), grouping),
                      parts, "merge the tasks' aggregates");
    merged.key = parts.key;
    merged.hashed_as = parts.hashed_as;
    return merged;
  }

  /// The type that DuckDB casts the argument to, by which it knows the state.
  [[nodiscard]] std::string argument_type(const Json& call) const {
    if (name_of(call) != "avg" && name_of(call) != "mean") return "DOUBLE";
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
  if (rows.like.spread != Spread::split) return in_place(bench, scope, node, rows);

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
    exports.redirect(node[clause], [&](const Json& each) {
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
