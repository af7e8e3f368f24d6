#pragma once

#include "job/plan.hpp"

namespace shoal::sql {

/// Plans each query in this process, as far as its tables are files that can be read now or the results of
/// such queries, and throws if one is wrong. With `explains`, each gets its `explanation`.
void preview_queries(job::Plan& plan, bool explains);

/// Whether the job starts with the planning of its only query, so that nothing is done if that is wrong.
bool starts_with_its_check(const job::Plan& plan);

}  // namespace shoal::sql
