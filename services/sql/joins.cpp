#include "sql/joins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "sql/join_graph.hpp"

namespace shoal::sql {
namespace {

// Costs are in values scanned from Parquet.
constexpr double hash_table_cost = 2;
constexpr double sending_cost = 6;
constexpr double round_cost = 500'000;
/// For giving one task what should be spread, because it is as large as anything in the query or will not
/// fit.
constexpr double last_resort = 1e6;
/// A table of fewer rows may be whole anywhere.
constexpr double few_rows = 100;

double share_passing(std::size_t filters) {
  return std::max(std::pow(0.3, static_cast<double>(filters)), 0.03);
}

class JoinPlanner {
 public:
  JoinPlanner(Workbench& bench, const Scope& scope, Json& node)
      : bench_(bench),
        scope_(scope),
        members_(scope.members),
        graph_(bench, scope, node),
        tasks_(bench.setup.tasks) {
    for (std::size_t member = 0; member < members_.size(); ++member) {
      const auto sight =
          std::ranges::find_if(scope.attached, [&](const Sight& each) { return member < each.end; });
      Json& tree = member < scope.own.end ? node : const_cast<Json&>(*sight->subquery);
      used_.push_back(scope.columns_used(member, tree, graph_.filters[member]));
      largest_rows_ = std::max(largest_rows_, members_[member].relation.unfiltered_rows);
    }
  }

  Rows run() {
    const auto choice = choose();
    Rows rows{.like = {.spread = choice ? Spread::split : Spread::single}};
    std::vector<std::pair<Relation, bool>> arranged;
    for (std::size_t member = 0; member < members_.size(); ++member) {
      arranged.push_back(arrange(member, choice));
      if (member >= scope_.own.end) continue;
      rows.like.rows = std::max(rows.like.rows, passing_rows(member));
      rows.like.unfiltered_rows =
          std::max(rows.like.unfiltered_rows, members_[member].relation.unfiltered_rows);
    }
    // Only now, since one member's filters may have served to reduce another.
    for (std::size_t member = 0; member < members_.size(); ++member) {
      const auto& [relation, is_reduced] = arranged[member];
      *members_[member].ref = table_ref(relation.name(), members_[member].alias,
                                        is_reduced ? used_names(member) : members_[member].names);
      for (Json* filter : graph_.filters[member]) {
        if (is_reduced) *filter = true_literal();
      }
    }
    if (choice) describe(*choice, rows);
    if (!choice && members_.size() > 1 &&
        std::ranges::any_of(members_, [](auto& each) { return each.relation.spread == Spread::split; }))
      rows.note =
          "join in one task, since no table that could be divided is worth it, or has a key to be divided by";
    return rows;
  }

  [[nodiscard]] std::vector<std::size_t> members_to_join_first() const {
    const auto choice = choose();
    std::vector<std::size_t> keyed;
    if (choice) std::ranges::transform(choice->deal.keys, std::back_inserter(keyed), &ColumnId::member);
    for (std::size_t member = 0; member < members_.size(); ++member) {
      if (is_too_much(member) && std::ranges::count(keyed, member) == 0) return keyed;
    }
    return {};
  }

 private:
  struct Choice {
    Deal deal;
    /// If not empty, the keyed members are inputs that are in the key's order, and each task reads a range.
    std::vector<std::int64_t> bounds;
  };

  [[nodiscard]] double passing_rows(std::size_t member) const {
    return members_[member].relation.rows * share_passing(graph_.filters[member].size());
  }

  [[nodiscard]] double width(std::size_t member) const {
    double values = 0.5;
    for (const auto column : used_[member]) values += scope_.type_of({member, column}) == "VARCHAR" ? 2.5 : 1;
    return values;
  }

  [[nodiscard]] double passing_values(std::size_t member) const {
    return passing_rows(member) * width(member);
  }
  [[nodiscard]] double broadcast_cost(std::size_t member) const {
    return tasks_ * passing_values(member) * sending_cost + round_cost;
  }

  /// For every task to scan all of an input.
  [[nodiscard]] double rereading_cost(std::size_t member) const {
    const Relation& relation = members_[member].relation;
    if (!relation.table) return HUGE_VAL;
    const auto& table = bench_.setup.tables[*relation.table];
    const auto filters = static_cast<double>(graph_.filters[member].size());
    return (tasks_ - 1) * (table.format == "parquet" ? relation.rows * (width(member) + filters)
                                                     : static_cast<double>(table.bytes));
  }

  [[nodiscard]] bool is_too_much(std::size_t member) const {
    const double rows = members_[member].relation.unfiltered_rows;
    return (rows > few_rows && 2 * rows > largest_rows_) ||
           16 * passing_values(member) > static_cast<double>(bench_.setup.memory_bytes);
  }

  [[nodiscard]] double whole_cost(std::size_t member) const {
    const double cost = std::min(rereading_cost(member), broadcast_cost(member)) +
                        tasks_ * passing_values(member) * hash_table_cost;
    return is_too_much(member) ? last_resort * (cost + round_cost) : cost;
  }

  [[nodiscard]] bool is_hashed_by(ColumnId key, const std::string& type) const {
    const Relation& relation = members_[key.member].relation;
    return relation.spread == Spread::split && relation.key == std::vector{key.column} &&
           relation.hashed_as == type;
  }

  [[nodiscard]] double cost_of(const Choice& choice) const {
    double cost = 0;
    for (std::size_t member = 0; member < members_.size(); ++member) {
      const auto key = std::ranges::find(choice.deal.keys, member, &ColumnId::member);
      if (key == choice.deal.keys.end()) {
        cost += choice.deal.driver == member ? 0 : whole_cost(member);
      } else if (choice.bounds.empty() && !is_hashed_by(*key, choice.deal.type)) {
        cost += passing_values(member) * sending_cost + round_cost;
      }
    }
    return cost;
  }

  /// Where each task's range ends, if all the keyed inputs are stored in the order of their keys.
  [[nodiscard]] std::vector<std::int64_t> bounds_for(const Deal& deal) const {
    std::vector<std::int64_t> bounds;
    for (const ColumnId key : deal.keys) {
      const auto table = members_[key.member].relation.table;
      if (!table || deal.type != "BIGINT") return {};
      const auto starts = bench_.setup.ordered_starts(*table, key.column);
      if (starts.size() < 2 * bench_.setup.tasks) return {};
      if (!bounds.empty()) continue;
      for (std::uint32_t task = 1; task < bench_.setup.tasks; ++task)
        bounds.push_back(starts[starts.size() * task / bench_.setup.tasks]);
    }
    return bounds;
  }

  /// Nothing, for all in one task.
  [[nodiscard]] std::optional<Choice> choose() const {
    std::optional<Choice> best;
    double least = cost_of({}) + 1;
    const auto consider = [&](const Choice& choice) {
      if (const double cost = cost_of(choice); cost < least) std::tie(best, least) = std::pair(choice, cost);
    };
    for (std::size_t member = 0; member < scope_.own.end; ++member) {
      if (members_[member].relation.spread == Spread::split && graph_.keeps_answer({member}))
        consider({{member}});
    }
    for (Deal deal : graph_.key_classes()) {
      std::ranges::stable_sort(deal.keys, std::greater{},
                               [&](ColumnId key) { return members_[key.member].relation.unfiltered_rows; });
      for (; deal.keys.size() > 1; deal.keys.pop_back()) {
        if (!graph_.keeps_answer(deal)) continue;
        consider({deal});
        // Looking at the files' order is worth it only where it could save much.
        if (least - cost_of({deal, {0}}) > 4 * round_cost) consider({deal, bounds_for(deal)});
      }
    }
    return best;
  }

  [[nodiscard]] std::vector<std::string> used_names(std::size_t member) const {
    std::vector<std::string> names;
    for (const auto column : used_[member]) names.push_back(members_[member].names[column]);
    return names;
  }

  /// The member's rows that pass its filters, with these columns.
  Relation reduced(std::size_t member, const Relation& source, const std::vector<std::size_t>& columns) {
    const Member& each = members_[member];
    Json list = Json::array();
    for (const auto column : columns) list.push_back(column_ref({each.alias, each.names[column]}));
    if (list.empty()) list.push_back(true_literal());
    Json node = select_node(table_ref(source.name(), each.alias, each.names), std::move(list));
    Json filters = Json::array();
    for (const Json* filter : graph_.filters[member]) filters.push_back(*filter);
    node["where_clause"] = conjunction(filters);
    Relation like = source;
    like.rows = passing_rows(member);
    return bench_.define(bench_.text_of(node), like);
  }

  /// Drops the rows that a small, filtered input has no partner for, before they are sent.
  Relation with_partners(Relation rows, ColumnId key, std::size_t position, const Deal& deal) {
    for (const Deal& key_class : graph_.key_classes()) {
      for (const ColumnId other : key_class.keys) {
        if (graph_.filters[other.member].empty() ||
            4 * rereading_cost(other.member) > passing_values(key.member) ||
            !graph_.needs_partner(key, other, deal.type)) {
          continue;
        }
        const Relation partners =
            reduced(other.member, bench_.broadcast(members_[other.member].relation), {other.column});
        return bench_.define(
            fmt::format("FROM {} WHERE c{} IN (FROM {})", rows.in_sql(), position, partners.in_sql()), rows,
            "drop the rows that have no partner in " + quote(members_[other.member].alias));
      }
    }
    return rows;
  }

  /// What the node is to read for a member, and whether that is reduced to the rows and columns that it
  /// needs.
  std::pair<Relation, bool> arrange(std::size_t member, const std::optional<Choice>& choice) {
    const Relation& relation = members_[member].relation;
    if (choice) {
      const Deal& deal = choice->deal;
      if (deal.driver == member) return {relation, false};
      if (const auto key = std::ranges::find(deal.keys, member, &ColumnId::member); key != deal.keys.end()) {
        if (!choice->bounds.empty()) return {bench_.sliced(relation, key->column, choice->bounds), false};
        if (is_hashed_by(*key, deal.type)) return {relation, false};
        const std::size_t position = std::ranges::find(used_[member], key->column) - used_[member].begin();
        const Relation rows = with_partners(reduced(member, relation, used_[member]), *key, position, deal);
        return {bench_.hashed(rows, {position}, {deal.type}), true};
      }
    }
    if (relation.spread == Spread::everywhere || (!choice && relation.spread == Spread::single))
      return {relation, false};
    if (rereading_cost(member) <= broadcast_cost(member)) return {bench_.broadcast(relation), false};
    return {bench_.broadcast(reduced(member, relation, used_[member])), true};
  }

  void describe(const Choice& choice, Rows& rows) const {
    const Deal& deal = choice.deal;
    std::vector<std::string> keys;
    for (const ColumnId key : deal.keys) {
      std::ranges::copy(graph_.deciding_columns(key, deal.type), std::back_inserter(rows.deciding_columns));
      keys.push_back(quote(members_[key.member].names[key.column]));
    }
    if (choice.bounds.empty()) rows.hashed_as = deal.type;
    if (deal.driver && members_[*deal.driver].relation.key.size() == 1) {
      const Relation& driver = members_[*deal.driver].relation;
      rows.deciding_columns =
          graph_.deciding_columns({*deal.driver, driver.key[0]}, rows.hashed_as = driver.hashed_as);
    }
    if (members_.size() == 1) return;
    rows.note = deal.driver ? fmt::format("join the task's part of {} with all of the rest, which is smaller",
                                          quote(members_[*deal.driver].alias))
                            : fmt::format("join on {}, by which the large tables are divided alike",
                                          fmt::join(keys, " = "));
  }

  Workbench& bench_;
  const Scope& scope_;
  const std::vector<Member>& members_;
  JoinGraph graph_;
  double tasks_;
  std::vector<std::vector<std::size_t>> used_;
  double largest_rows_ = 0;
};

}  // namespace

std::vector<std::size_t> members_to_join_first(Workbench& bench, const Scope& scope, Json& node) {
  return JoinPlanner(bench, scope, node).members_to_join_first();
}

Rows arrange_joins(Workbench& bench, const Scope& scope, Json& node) {
  return JoinPlanner(bench, scope, node).run();
}

}  // namespace shoal::sql
