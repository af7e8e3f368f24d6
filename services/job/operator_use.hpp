#pragma once

#include "job/job.hpp"

/// Finds the operator that a stage names, in its program or else in the catalog, and checks the stage against
/// it. Whatever is wrong is an `invalid` error with its line.
namespace shoal::job {

/// Null unless the stage names a gang operator.
const GangOperator* find_gang(const JobStage& stage, const Catalog& catalog);

/// Its inputs are the stage's, in order, and have only their names.
GangCall call_of_gang(const JobStage& stage, const GangOperator& gang);

/// For any other operator.
Expansion expand_operator(const JobStage& stage, RecordFormat input, const Catalog& catalog);

}  // namespace shoal::job
