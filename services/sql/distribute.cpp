#include "sql/distribute.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sql/ending.hpp"
#include "sql/grouping.hpp"
#include "sql/join_turns.hpp"
#include "sql/names.hpp"

namespace shoal::sql {
namespace {

/// One task sorts so many rows in less time than it takes to agree on ranges.
constexpr double rows_worth_ranges = 500'000;
/// Each costs the planner several calls to DuckDB.
constexpr std::size_t most_query_nodes = 1000;

class Distributor {
 public:
  Distributor(Workbench& bench, NamedTables tables) : bench_(bench), tables_(std::move(tables)) {}

  /// For a node that refers to no outer query. `least_split_rows`: so many sorted rows may stay split.
  Relation plan(const Json& node, const tables::Schema& columns, double least_split_rows = HUGE_VAL) {
    std::string reason;
    try {
      if (node["type"] == "SELECT_NODE") return plan_select(node, columns, least_split_rows);
      return plan_set_operation(node, columns, least_split_rows);
    } catch (const Unprovable& problem) {
      reason = problem.what();
    } catch (const Error& error) {
      const std::string_view message = error.what();
      reason = fmt::format("it cannot be cut in two ({})", message.substr(0, message.find('\n')));
    }
    Json whole = node;
    make_whole(whole, &Workbench::gathered);
    return bench_.define(bench_.text_of(whole), {.spread = Spread::single, .rows = rows_worth_ranges},
                         "run a part of the query in one task, since " + reason);
  }

 private:
  struct Planned {
    Relation relation;
    std::vector<std::string> names;
  };

  /// Nothing if the node refers to an outer query. The same node may be asked for again, after a first try at
  /// the query around it has failed.
  std::optional<Planned> plan_on_its_own(const Json& node) {
    const auto key = node.dump();
    if (const auto found = planned_.find(key); found != planned_.end()) return found->second;
    const auto columns = columns_on_its_own(bench_, node);
    if (!columns) return planned_[key];
    const Planned planned{plan(node, *columns), names_of(*columns)};
    return planned_[key] = planned;
  }

  Relation relation_of(const Json& ref) {
    NamedTable& table = tables_.at(ref["table_name"]);
    if (table.relation) return *table.relation;
    Relation relation = plan_on_its_own(table.node)->relation;
    if (table.uses == 1) return relation;
    // All who read it must see the same rows.
    return *(table.relation =
                 relation.spread == Spread::split ? bench_.kept(relation) : bench_.broadcast(relation));
  }

  /// Makes everything that the node reads whole, after distributing each query in it that stands on its own.
  void make_whole(Json& node, Relation (Workbench::*bring)(const Relation&)) {
    walk(node, [&](Json& each) {
      if (is_base_table(each)) {
        each = table_ref((bench_.*bring)(relation_of(each)).name(), each["alias"], each["column_name_alias"]);
        return false;
      }
      const auto planned = &each != &node && is_query_node(each) ? plan_on_its_own(each) : std::nullopt;
      if (planned)
        each = select_node(table_ref((bench_.*bring)(planned->relation).name(), "shoal", planned->names));
      return !planned;
    });
  }

  void add_members(Json& ref, std::vector<Member>& members, bool inner_joins_only) {
    if (ref["type"] == "JOIN") {
      const std::string type = ref["join_type"];
      const bool looks_up = type == "SEMI" || type == "ANTI";
      const bool is_outer = type == "LEFT" || type == "RIGHT" || type == "FULL";
      if ((ref["ref_type"] != "REGULAR" && ref["ref_type"] != "CROSS") ||
          (type != "INNER" && (inner_joins_only || (!looks_up && !is_outer))))
        throw Unprovable("it has a natural, positional or as-of join");
      const auto first = members.size();
      add_members(ref["left"], members, inner_joins_only);
      const auto middle = members.size();
      add_members(ref["right"], members, inner_joins_only);
      for (auto index = first; index < members.size(); ++index) {
        members[index].optional |=
            type == "FULL" || (index < middle ? type == "RIGHT" : looks_up || type == "LEFT");
        members[index].hidden |= looks_up && index >= middle;
      }
      return;
    }
    if (ref["type"] == "EMPTY") throw Unprovable("it has no FROM");
    std::string alias = ref["alias"];
    if (is_base_table(ref))
      return members.push_back({&ref, alias, ref["column_name_alias"], relation_of(ref)});
    std::optional<Planned> planned;
    if (ref["type"] == "SUBQUERY") {
      planned = plan_on_its_own(ref["subquery"]["node"]);
    } else if (Json node = select_node(ref); const auto columns = columns_on_its_own(bench_, node)) {
      make_whole(node, &Workbench::gathered);
      planned = {bench_.define(bench_.text_of(node), {.spread = Spread::single, .rows = 1}),
                 names_of(*columns)};
    }
    if (!planned) throw Unprovable("a table in its FROM depends on another");
    if (alias.empty()) alias = fmt::format("unnamed_{}", members.size());
    members.push_back(
        {&ref, alias, renamed(planned->names, ref.value("column_name_alias", Json())), planned->relation});
    ref = table_ref(planned->relation.name(), alias, members.back().names);
  }

  /// Adds the tables of a subquery in an expression to the scope, or else makes them whole.
  void attach(Json& expression, Scope& scope, bool may_join) {
    Json& node = expression["subquery"]["node"];
    const bool only_exists = expression["subquery_type"] == "EXISTS";
    if (auto planned = plan_on_its_own(node)) {
      Relation relation = planned->relation;
      if (only_exists) {
        relation.rows = relation.unfiltered_rows = 1;
        relation = bench_.define(fmt::format("SELECT true FROM {} LIMIT 1", relation.in_sql()), relation);
      }
      std::vector<std::string> names;
      while (names.size() < relation.types.size())
        names.push_back(fmt::format("shoal_value_{}", names.size()));
      node = select_node(table_ref(relation.name(), std::string(settled_alias), names));
      scope.attached.push_back({scope.members.size(), scope.members.size() + 1, false, &node});
      scope.members.push_back({&node["from_table"], std::string(settled_alias), names, relation});
      return;
    }
    const auto first = scope.members.size();
    const Json original = node;
    try {
      if (node["type"] != "SELECT_NODE") throw Unprovable("it has a correlated set operation");
      add_members(node["from_table"], scope.members, true);
      refuse_outer_aggregates(node, scope, {first, scope.members.size()});
    } catch (const Unprovable&) {
      // An aggregate of outer columns alone belongs to the outer query, and a WHERE can have none.
      Json whole = original;
      bool aggregates = false;
      walk(whole, [&](const Json& each) { return !(aggregates |= bench_.is_aggregate(each)); });
      if (aggregates && !may_join) throw;
      scope.members.resize(first);
      make_whole(node = original, &Workbench::broadcast);
      return;
    }
    if (only_exists && node["select_list"].size() == 1 && class_of(node["select_list"][0]) == "STAR" &&
        node["modifiers"].empty() && node["group_expressions"].empty()) {
      node["select_list"][0] = true_literal();
    }
    scope.attached.push_back({first, scope.members.size(), false, &node});
    walk_expressions(node, [&](Json& each) {
      if (class_of(each) != "SUBQUERY") return true;
      Json holder = std::move(each["subquery"]);
      make_whole(holder, &Workbench::broadcast);
      each["subquery"] = std::move(holder);
      return true;
    });
  }

  void refuse_outer_aggregates(Json& node, const Scope& scope, const Sight& inner) const {
    walk(node, [&](Json& call) {
      const auto is_reference = [](const Json& each) { return class_of(each) == "COLUMN_REF"; };
      const auto is_inner = [&](const Json& each) {
        return is_reference(each) && scope.names_a_column(each, inner);
      };
      if (bench_.is_aggregate(call) && any_expression(call, is_reference) && !any_expression(call, is_inner))
        throw Unprovable("a subquery may aggregate the outer query's rows");
      return true;
    });
  }

  Relation plan_select(Json node, const tables::Schema& columns, double least_split_rows) {
    Scope scope;
    add_members(node["from_table"], scope.members, false);
    scope.own = {0, scope.members.size()};
    const auto is_position = [](const Json& entry) { return whole_number_in(entry).has_value(); };
    const bool has_plain_list = scope.expand_stars(node) && node["select_list"].size() == columns.size();
    if (!has_plain_list &&
        std::any_of(node["group_expressions"].begin(), node["group_expressions"].end(), is_position))
      throw Unprovable("it groups by the position of a star's column");
    expand_group_by_all(bench_, node);
    const Ending ending = take_ending(node, columns);

    for (const std::string_view clause :
         {"where_clause", "select_list", "having", "qualify", "group_expressions", "from_table"}) {
      walk_expressions(node[clause], [&](Json& each) {
        if (class_of(each) != "SUBQUERY") return true;
        // A join's condition is applied before the equalities that would let its subqueries be divided.
        if (clause == "from_table") {
          make_whole(each["subquery"], &Workbench::broadcast);
        } else {
          attach(each, scope, clause == "where_clause");
        }
        return true;
      });
    }
    join_in_turns(bench_, scope, node);
    const Rows rows = arrange_joins(bench_, scope, node);
    const Relation body = compute_list(bench_, scope, std::move(node), rows);
    return apply_ending(bench_, body, ending, body.rows >= least_split_rows);
  }

  Relation plan_set_operation(Json node, const tables::Schema& columns, double least_split_rows) {
    const std::string operation = node.value("setop_type", "");
    if (operation != "UNION" && operation != "EXCEPT" && operation != "INTERSECT")
      throw Unprovable("it unites by name");
    const Ending ending = take_ending(node, columns);
    const bool all = node["setop_all"];
    std::vector<Relation> sides;
    Relation like{.spread = Spread::single};
    for (const Json& child : node["children"]) {
      const Relation& side = sides.emplace_back(plan_on_its_own(child).value().relation);
      if (side.spread == Spread::split) like.spread = Spread::split;
      like.unfiltered_rows = like.rows += side.rows;
    }

    const Positions key = first_positions(columns.size());
    std::vector<std::string> casts;
    for (const auto& column : columns) casts.push_back(fmt::format("c{}::{}", casts.size(), column.type));
    std::vector<std::string> queries;
    for (Relation& side : sides) {
      if (like.spread == Spread::split && (operation != "UNION" || !all)) {
        side = bench_.hashed(bench_.define(fmt::format("SELECT {}{} FROM {}", all ? "" : "DISTINCT ",
                                                       tables::listed(casts), side.in_sql()),
                                           side),
                             key);
      } else if (like.spread == Spread::split && side.spread != Spread::split) {
        side = bench_.kept(side);
      }
      queries.push_back("FROM " + side.in_sql());
    }
    const auto joint = fmt::format(" {}{} ", operation, all ? " ALL" : "");
    const Relation body = bench_.define(fmt::to_string(fmt::join(queries, joint)), like,
                                        "apply" + joint + "to the rows at hand");
    return apply_ending(bench_, body, ending, body.rows >= least_split_rows);
  }

  Workbench& bench_;
  NamedTables tables_;
  std::map<std::string, std::optional<Planned>> planned_;
};

std::vector<std::size_t> positions_of(const std::vector<std::string>& key, const tables::Schema& columns) {
  const auto names = names_of(columns);
  std::vector<std::size_t> positions;
  positions.reserve(key.size());
  for (const auto& name : key)
    positions.push_back(std::ranges::find(names, tables::folded(name), tables::folded) - names.begin());
  return positions;
}

/// For a stage that reads the result through an exchange with a key.
Relation arranged_by_key(Workbench& bench, Relation result, const job::Query& query,
                         const tables::Schema& columns) {
  if (query.hash_key.empty()) return result;
  const auto key = positions_of(query.hash_key, columns);
  // The stage's other inputs are planned apart, and may spell the same number in another type.
  result = bench.hashed(result, key, std::vector(key.size(), std::string(any_type)));
  const auto orders = names_at(positions_of(query.sort_key, columns));
  return orders.empty()
             ? result
             : bench.define(fmt::format("FROM {} ORDER BY {}", result.in_sql(), tables::listed(orders)),
                            result);
}

}  // namespace

std::vector<Fragment> distribute(Workbench& bench, const job::Query& query, Json tree,
                                 const tables::Schema& columns) {
  std::size_t nodes = 0;
  walk(tree, [&](const Json& each) { return (nodes += is_query_node(each) ? 1 : 0) <= most_query_nodes; });
  if (nodes > most_query_nodes) throw Unprovable(fmt::format("it holds over {} queries", most_query_nodes));
  if (parse(bench.setup.connection, bench.text_of(tree)) != tree)
    throw Unprovable("DuckDB cannot spell it again as it was");
  Distributor distributor(bench, bind_names(bench, query, tree));
  Relation result = distributor.plan(tree, columns,
                                     query.in_one_piece ? HUGE_VAL
                                     : query.tasks != 0 ? 0
                                                        : rows_worth_ranges);
  result = arranged_by_key(bench, result, query, columns);
  if (query.in_one_piece && result.spread == Spread::split) result = in_one_task(bench.gathered(result));
  return bench.finish(result, columns);
}

}  // namespace shoal::sql
