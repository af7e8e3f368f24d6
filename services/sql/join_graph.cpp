#include "sql/join_graph.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace shoal::sql {
namespace {

bool fits_bigint(const std::string& type) {
  return tables::is_integer_type(type) && type != "UBIGINT" && !type.ends_with("HUGEINT");
}

template <class Range>
Range joined(Range first, const Range& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

/// How the rows of a tree lie among the tasks.
struct JoinGraph::Part {
  bool split = false;
  /// A row is in the task of each of these columns' value, unless that is NULL.
  std::vector<ColumnId> keys;
  /// Those for which that holds of NULL too.
  std::vector<ColumnId> exact_keys;
};

JoinGraph::JoinGraph(Workbench& bench, const Scope& scope, Json& node)
    : filters(scope.members.size()), bench_(bench), scope_(scope) {
  tree_ = read_tree(node["from_table"], 0, holding_);
  const auto is_required = [&](std::size_t member) { return !scope.members[member].optional; };
  read_condition(node["where_clause"], scope.own, where_, is_required);
  // Two NULLs that an outer join has put in would pass.
  std::erase_if(where_, [&](const Equality& each) {
    return each.null_safe && !(is_required(each.left.member) && is_required(each.right.member));
  });
  holding_ = joined(holding_, where_);
  all_ = joined(all_, where_);

  for (const Sight& sight : scope.attached) {
    auto& subquery = const_cast<Json&>(*sight.subquery);
    Equalities& equalities = attached_.emplace_back();
    read_tree(subquery["from_table"], sight.first, equalities);
    read_condition(subquery["where_clause"], sight, equalities,
                   [&](std::size_t member) { return member >= sight.first; });
    // As a condition of its own, `x IN (…)` drops a row alike for false and for NULL.
    for (Json* conjunct : conjuncts_of(node["where_clause"])) {
      if (class_of(*conjunct) != "SUBQUERY" || &(*conjunct)["subquery"]["node"] != &subquery) continue;
      const auto column = scope.column_of((*conjunct)["child"], scope.own);
      const Member& list = scope.members[sight.first];
      if (column && (*conjunct)["comparison_type"] == "COMPARE_EQUAL" && list.alias == settled_alias &&
          list.names.size() == 1)
        add_equality(*column, {sight.first, 0}, false, equalities);
    }
    all_ = joined(all_, equalities);
  }
}

JoinGraph::Tree JoinGraph::read_tree(Json& ref, std::size_t first, Equalities& inner_equalities) {
  if (ref["type"] != "JOIN") return {.sight = {first, first + 1}};
  Tree tree{.join_type = ref["join_type"]};
  tree.sides.push_back(read_tree(ref["left"], first, inner_equalities));
  tree.sides.push_back(read_tree(ref["right"], tree.sides[0].sight.end, inner_equalities));
  const Sight left = tree.sides[0].sight;
  const Sight right{left.end, tree.sides[1].sight.end, true};
  tree.sight = {first, right.end, true};

  const bool keeps_all_right = tree.join_type == "RIGHT" || tree.join_type == "FULL";
  read_condition(ref["condition"], tree.sight, tree.on, [&](std::size_t member) {
    return !keeps_all_right && member == right.first && right.end == right.first + 1;
  });
  for (const Json& name : ref["using_columns"]) {
    const Json reference = column_ref({name.get<std::string>()});
    const auto in_left = scope_.column_of(reference, left);
    const auto in_right = scope_.column_of(reference, right);
    if (in_left && in_right) add_equality(*in_left, *in_right, false, tree.on);
  }
  if (tree.join_type == "INNER") inner_equalities = joined(inner_equalities, tree.on);
  all_ = joined(all_, tree.on);
  return tree;
}

void JoinGraph::read_condition(Json& condition, const Sight& sight, Equalities& equalities,
                               const std::function<bool(std::size_t)>& may_filter) {
  for (Json* conjunct : conjuncts_of(condition)) {
    if (const auto member = scope_.sole_member(*conjunct, sight)) {
      if (may_filter(*member)) filters[*member].push_back(conjunct);
      continue;
    }
    const bool null_safe = (*conjunct)["type"] == "COMPARE_NOT_DISTINCT_FROM";
    if (!null_safe && (*conjunct)["type"] != "COMPARE_EQUAL") continue;
    const auto left = scope_.column_of((*conjunct)["left"], sight);
    const auto right = scope_.column_of((*conjunct)["right"], sight);
    if (left && right) add_equality(*left, *right, null_safe, equalities);
  }
}

/// DuckDB hashes equal values of two types differently, so both are hashed as the type that they are compared
/// as.
void JoinGraph::add_equality(ColumnId left, ColumnId right, bool null_safe, Equalities& equalities) const {
  const auto& one = scope_.type_of(left);
  const auto& other = scope_.type_of(right);
  std::string type = one;
  if (fits_bigint(one) && fits_bigint(other)) {
    type = "BIGINT";
  } else if (one != other) {
    const auto is_moment = [](const std::string& name) { return name == "DATE" || name == "TIMESTAMP"; };
    if (!(tables::is_number_type(one) && tables::is_number_type(other)) &&
        !(is_moment(one) && is_moment(other)))
      return;
    type = bench_.describe(fmt::format("SELECT coalesce(NULL::{}, NULL::{})", one, other))[0].type;
  }
  equalities.push_back({left, right, type, null_safe});
}

std::set<ColumnId> JoinGraph::equal_to(ColumnId start, const Equalities& equalities, const std::string& type,
                                       bool with_nulls) {
  std::set reached{start};
  for (std::size_t before = 0; std::exchange(before, reached.size()) != reached.size();) {
    for (const Equality& each : equalities) {
      if (each.type != type || (each.null_safe && !with_nulls)) continue;
      if (reached.contains(each.left) || reached.contains(each.right))
        reached.insert({each.left, each.right});
    }
  }
  return reached;
}

std::vector<Deal> JoinGraph::key_classes() const {
  std::vector<Deal> classes;
  std::set<std::pair<ColumnId, std::string>> seen;
  for (const Equality& equality : all_) {
    if (seen.contains({equality.left, equality.type})) continue;
    Deal& deal = classes.emplace_back(Deal{.type = equality.type});
    for (const ColumnId column : equal_to(equality.left, all_, equality.type, true)) {
      seen.emplace(column, equality.type);
      if (deal.keys.empty() || deal.keys.back().member != column.member) deal.keys.push_back(column);
    }
  }
  return classes;
}

/// `above` are the equalities that a row must meet further up, if it is to count.
std::optional<JoinGraph::Part> JoinGraph::part_of(const Tree& tree, const Deal& deal,
                                                  Equalities above) const {
  if (tree.sides.empty()) {
    const auto key = std::ranges::find(deal.keys, tree.sight.first, &ColumnId::member);
    return key == deal.keys.end() ? Part{deal.driver == tree.sight.first} : Part{true, {*key}, {*key}};
  }
  const auto& type = tree.join_type;
  const Equalities here = joined(above, tree.on);
  if (type == "INNER") {
    std::ranges::copy_if(tree.on, std::back_inserter(above),
                         [](const Equality& each) { return !each.null_safe; });
  }
  const auto left = part_of(tree.sides[0], deal, above);
  const auto right = part_of(tree.sides[1], deal, above);
  if (!left || !right) return {};
  // A side that is whole in every task must not have its unmatched rows kept, and must not be the one that
  // counts.
  if (left->split && !right->split && (type == "RIGHT" || type == "FULL")) return {};
  if (right->split && !left->split && type != "INNER" && type != "RIGHT") return {};
  if (left->split && right->split) {
    const auto has = [](const std::vector<ColumnId>& keys, ColumnId key) {
      return std::ranges::count(keys, key) != 0;
    };
    const bool strictly = std::ranges::any_of(left->keys, [&](ColumnId key) {
      return std::ranges::any_of(equal_to(key, here, deal.type),
                                 [&](ColumnId other) { return has(right->keys, other); });
    });
    const bool with_nulls = std::ranges::any_of(here, [&](const Equality& each) {
      return each.type == deal.type &&
             ((has(left->exact_keys, each.left) && has(right->exact_keys, each.right)) ||
              (has(left->exact_keys, each.right) && has(right->exact_keys, each.left)));
    });
    if (!strictly && !with_nulls) return {};
  }
  Part part{left->split || right->split, joined(left->keys, right->keys)};
  if (type != "RIGHT" && type != "FULL") part.exact_keys = left->exact_keys;
  if (type == "INNER" || type == "RIGHT") part.exact_keys = joined(part.exact_keys, right->exact_keys);
  return part;
}

JoinGraph::Equalities JoinGraph::equalities_for(std::size_t member) const {
  for (std::size_t i = 0; i < attached_.size(); ++i) {
    if (member >= scope_.attached[i].first && member < scope_.attached[i].end)
      return joined(holding_, attached_[i]);
  }
  return holding_;
}

bool JoinGraph::keeps_answer(const Deal& deal) const {
  const auto part = part_of(tree_, deal, where_);
  if (!part || !part->split) return false;
  // A subquery sees only rows that equal an outer column, and those are in that column's task.
  return std::ranges::all_of(deal.keys, [&](ColumnId key) {
    if (key.member < scope_.own.end) return true;
    const auto equal = equal_to(key, equalities_for(key.member), deal.type);
    return std::ranges::any_of(part->keys, [&](ColumnId outer) { return equal.contains(outer); });
  });
}

std::vector<ColumnId> JoinGraph::deciding_columns(ColumnId key, const std::string& type) const {
  const auto is_required = [&](ColumnId id) {
    return id.member < scope_.own.end && !scope_.members[id.member].optional;
  };
  std::vector<ColumnId> columns;
  if (is_required(key))
    std::ranges::copy_if(equal_to(key, holding_, type), std::back_inserter(columns), is_required);
  return columns;
}

bool JoinGraph::needs_partner(ColumnId key, ColumnId other, const std::string& type) const {
  // A NULL key is not its own partner, though an outer join keeps its row.
  return other.member != key.member && !scope_.members[key.member].optional &&
         other.member < scope_.own.end && !scope_.members[other.member].optional &&
         equal_to(key, equalities_for(key.member), type).contains(other);
}

}  // namespace shoal::sql
