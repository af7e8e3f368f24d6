#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "shoal/graph.hpp"
#include "shoal/group.hpp"

namespace shoal::algorithms {

/// Collective. The value of each of the vertices, from the `values` that their ranks hold for their own.
std::vector<std::int64_t> look_up(const Group& group, const Graph& graph, std::span<const VertexId> ids,
                                  std::span<const std::int64_t> values);

}  // namespace shoal::algorithms
