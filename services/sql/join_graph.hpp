#pragma once

#include "sql/scope.hpp"

namespace shoal::sql {

/// How the members of a SELECT are dealt to the tasks. Those that it does not name are whole in each.
struct Deal {
  /// One member that is split in any way.
  std::optional<std::size_t> driver;
  /// Or several, each split by one column, whose values decide the task as this type.
  std::vector<ColumnId> keys;
  std::string type;
};

/// The joins and equalities among a scope's members. It knows which deals keep the answer.
class JoinGraph {
 public:
  /// Both outlive it.
  JoinGraph(Workbench& bench, const Scope& scope, Json& node);

  /// Each has all the columns that a chain of equalities ties together, one for each member.
  [[nodiscard]] std::vector<Deal> key_classes() const;

  /// Whether the tasks' results together are the whole result.
  [[nodiscard]] bool keeps_answer(const Deal& deal) const;

  /// The columns that have one value only within one task, in the rows that the FROM and the WHERE give.
  [[nodiscard]] std::vector<ColumnId> deciding_columns(ColumnId key, const std::string& type) const;

  /// Whether a row of `key`'s member matters only if a row of `other`'s member equals it.
  [[nodiscard]] bool needs_partner(ColumnId key, ColumnId other, const std::string& type) const;

  /// For each member, the conditions that may be applied to it before any join, in the place of where they
  /// are.
  std::vector<std::vector<Json*>> filters;

 private:
  struct Equality {
    ColumnId left;
    ColumnId right;
    std::string type;  ///< They are compared as this.
    bool null_safe = false;
  };
  using Equalities = std::vector<Equality>;

  /// A member, or a join of two trees.
  struct Tree {
    Sight sight;
    std::string join_type;
    Equalities on;
    std::vector<Tree> sides;
  };
  struct Part;

  Tree read_tree(Json& ref, std::size_t first, Equalities& inner_equalities);
  void read_condition(Json& condition, const Sight& sight, Equalities& equalities,
                      const std::function<bool(std::size_t member)>& may_filter);
  void add_equality(ColumnId left, ColumnId right, bool null_safe, Equalities& equalities) const;
  [[nodiscard]] std::optional<Part> part_of(const Tree& tree, const Deal& deal, Equalities above) const;
  [[nodiscard]] Equalities equalities_for(std::size_t member) const;
  static std::set<ColumnId> equal_to(ColumnId start, const Equalities& equalities, const std::string& type,
                                     bool with_nulls = false);

  Workbench& bench_;
  const Scope& scope_;
  Tree tree_;
  Equalities where_;
  /// Those of the WHERE and of inner joins. In each row of the result, both sides are equal or NULL.
  Equalities holding_;
  std::vector<Equalities> attached_;
  Equalities all_;
};

}  // namespace shoal::sql
