#pragma once

#include "shoal/graph.hpp"

/// `read_edges` and `read_vertices` for an input of binary numbers.
namespace shoal::supersteps {

void read_edge_view(Input& input, bool weighted, const std::function<void(std::span<const Edge>)>& take);
void read_vertex_view(Input& input, const std::function<void(std::span<const VertexId>)>& take);

}  // namespace shoal::supersteps
