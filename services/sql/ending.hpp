#pragma once

#include "sql/workbench.hpp"

namespace shoal::sql {

/// A query's DISTINCT, ORDER BY and LIMIT, in terms of its columns.
struct Ending {
  struct Order {
    std::size_t column = 0;
    std::string direction;  ///< Such as `ASC NULLS LAST`.
  };

  /// Further columns are there only to be sorted or compared by.
  std::size_t visible_columns = 0;
  bool distinct = false;
  std::vector<std::size_t> distinct_on;
  std::vector<Order> orders;
  std::string limit;  ///< In SQL, as is the offset. Empty for none.
  std::string offset;
};

/// Takes them out of the node, whose result has these columns. It may add to a SELECT's list.
Ending take_ending(Json& node, const tables::Schema& columns);

/// Unless it `may_split_order`, sorted rows end in one task.
Relation apply_ending(Workbench& bench, Relation rows, const Ending& ending, bool may_split_order);

}  // namespace shoal::sql
