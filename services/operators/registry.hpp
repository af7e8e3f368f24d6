#pragma once

#include "shoal/operator.hpp"

namespace shoal::operators {

/// Every step that `catalog()` can put in a plan.
OperatorRegistry built_in();

}  // namespace shoal::operators
