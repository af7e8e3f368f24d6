#pragma once

#include "sql/scope.hpp"

namespace shoal::sql {

/// One exchange serves one key. So where large tables are joined on different keys, this joins some of them
/// first, and puts their result in their place in the scope and the node. It does so only for inner joins, in
/// a SELECT that has no subquery in an expression.
void join_in_turns(Workbench& bench, Scope& scope, Json& node);

}  // namespace shoal::sql
