#pragma once

#include <array>

#include "sql/joins.hpp"
#include "sql/names.hpp"

/// Cutting a SELECT in two, with an exchange between the halves.
namespace shoal::sql {

inline constexpr std::array upper_clauses{"select_list", "having", "qualify"};

bool any_in_upper_clauses(Json& node, const std::function<bool(Json&)>& test);

/// The expressions that the lower half of a SELECT computes for its upper half.
class Exports {
 public:
  explicit Exports(const Scope& scope) : scope_(scope) {}

  [[nodiscard]] std::optional<std::size_t> find(const Json& expression) const;
  std::size_t append(Json expression);
  /// Unless it is there.
  std::size_t add(const Json& expression);

  /// Rewrites expressions of the upper half. `position_of` says which parts come from below.
  static void redirect(Json& expressions,
                       const std::function<std::optional<std::size_t>(const Json&)>& position_of);
  /// As `redirect`, for each reference to a column.
  void redirect_columns(Json& expressions);

  /// The node's FROM and WHERE under this list.
  [[nodiscard]] Json lower_half(const Json& node) const;

  /// What the upper half selects from.
  static Json table(const Relation& relation);
  static std::string name_at(std::size_t position);

  Json list = Json::array();

 private:
  const Scope& scope_;
  std::vector<std::string> identities_;
};

/// A scope of one relation, as `Exports::table` names it.
Scope scope_of(const Relation& relation);
Rows rows_of(const Relation& relation);

/// The first of the expressions whose value is in one task only.
std::optional<std::size_t> deciding_position(const Scope& scope, const Json& expressions, const Rows& rows);

/// For a node that each task can run on the rows that it has.
Relation in_place(Workbench& bench, const Scope& scope, const Json& node, const Rows& rows,
                  const std::string& note = {});

/// Rows that agree in the key end in one task; with no key, all do.
Relation brought_together(Workbench& bench, const Relation& relation, const Positions& key);

}  // namespace shoal::sql
