#pragma once

#include "sql/joins.hpp"

namespace shoal::sql {

/// Spells out GROUP BY ALL, so that more can be added to the node's list. Its stars are expanded.
void expand_group_by_all(const Workbench& bench, Json& node);

/// Computes the list of a SELECT whose joins are arranged, with its aggregates and windows. It has no
/// DISTINCT, ORDER BY or LIMIT.
Relation compute_list(Workbench& bench, const Scope& scope, Json node, const Rows& rows);

}  // namespace shoal::sql
