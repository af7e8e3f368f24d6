#pragma once

#include "sql/joins.hpp"

namespace shoal::sql {

inline bool is_window(const Json& expression) { return class_of(expression) == "WINDOW"; }

/// Computes the list of a SELECT that has no aggregates, and may have windows.
Relation compute_windows(Workbench& bench, const Scope& scope, Json node, const Rows& rows);

}  // namespace shoal::sql
