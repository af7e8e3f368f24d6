#pragma once

#include <set>

#include "sql/workbench.hpp"

namespace shoal::sql {

/// A relation that a SELECT reads: in its own FROM, or in that of a subquery in one of its expressions.
struct Member {
  Json* ref = nullptr;  ///< Where it stands in the tree, always as a table with an alias and names.
  std::string alias;
  std::vector<std::string> names;
  Relation relation;
  /// An outer join may put NULLs in its place, or a semi or anti join only looks it up.
  bool optional = false;
  bool hidden = false;  ///< By such a semi or anti join, from all but its condition.
};

struct ColumnId {
  std::size_t member = 0;
  std::size_t column = 0;

  auto operator<=>(const ColumnId&) const = default;
};

/// The members that an expression can see.
struct Sight {
  std::size_t first = 0;
  std::size_t end = 0;
  bool in_join = false;  ///< The expression is a join's condition.
  /// For a subquery: its node. The members of the SELECT around it are looked at second.
  const Json* subquery = nullptr;
};

/// Tells which columns a SELECT's expressions name. Where it is unsure, it says nothing.
class Scope {
 public:
  /// The SELECT's own come first.
  std::vector<Member> members;
  Sight own;
  /// Each is a subquery's.
  std::vector<Sight> attached;

  /// For a reference to a whole column.
  [[nodiscard]] std::optional<ColumnId> column_of(const Json& expression, const Sight& sight) const;
  /// Whether a reference names a column of the members in sight, without the outer ones.
  [[nodiscard]] bool names_a_column(const Json& reference, const Sight& sight) const;
  /// The one member on whose columns alone an expression depends.
  [[nodiscard]] std::optional<std::size_t> sole_member(Json& expression, const Sight& sight) const;
  /// All columns of a member that the tree might name, leaving out the expressions in `ignored`.
  [[nodiscard]] std::vector<std::size_t> columns_used(std::size_t member, Json& tree,
                                                      const std::vector<Json*>& ignored) const;

  /// The same text for expressions that differ only in how they name their columns.
  [[nodiscard]] std::string identity_of(Json expression) const;

  /// Spells out each plain `*` in the node's list. Returns false if a star remains.
  bool expand_stars(Json& node) const;

  [[nodiscard]] const std::string& type_of(ColumnId id) const {
    return members[id.member].relation.types[id.column];
  }

 private:
  struct Match {
    std::size_t count = 0;
    ColumnId id;
    bool is_whole = false;  ///< And not a field of a struct.
  };

  [[nodiscard]] Match match_within(const Json& reference, const Sight& sight) const;
  [[nodiscard]] Match match(const Json& reference, const Sight& sight) const;
};

/// The alias of the table that stands in for a subquery which has been planned on its own.
inline constexpr std::string_view settled_alias = "shoal_subquery";

/// The item of the node's list that has this alias, or null.
const Json* item_with_alias(const Json& node, const std::string& alias);

}  // namespace shoal::sql
