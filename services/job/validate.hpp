#pragma once

#include "job/plan.hpp"

namespace shoal::job {

/// Throws an `invalid` error unless the plan keeps every rule that plan.hpp states. The scheduler calls it on
/// whatever a client sends, and from then on trusts the plan's indexes, counts and kinds.
void validate(const Plan& plan);

}  // namespace shoal::job
