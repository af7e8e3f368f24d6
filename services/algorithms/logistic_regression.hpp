#pragma once

#include <cstdint>

#include "algorithms/loss.hpp"
#include "algorithms/minimise.hpp"

namespace shoal::algorithms {

/// Collective. The weights that minimise w·w/2 + c Σ log(1 + exp(-y w·x)) over all ranks' samples.
Minimum fit_logistic(const Group& group, const Loss& loss, double c, std::uint64_t most_iterations,
                     Checkpoints& checkpoints);

}  // namespace shoal::algorithms
