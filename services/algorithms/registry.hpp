#pragma once

#include "shoal/gang.hpp"

namespace shoal::algorithms {

/// `bfs`, `sssp`, `pagerank`, `wcc`, `cdlp`, `lcc` and `logistic_regression`.
GangRegistry built_in();

}  // namespace shoal::algorithms
