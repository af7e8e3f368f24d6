#pragma once

#include "shoal/gang.hpp"

namespace shoal::operators {

/// The gang operators that need no `program`.
const GangRegistry& built_in_gangs();

}  // namespace shoal::operators
