#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "shoal/graph.hpp"
#include "shoal/group.hpp"

/// Ways to read the values that other ranks hold for their vertices.
namespace shoal::algorithms {

/// A vertex's rank and its number there, in one. Addresses ascend as ids do, and are followed with no search.
using Address = std::int64_t;

inline Address address_of(const Graph& graph, Vertex vertex) {
  const Graph::Home home = graph.home(vertex);
  return Address{home.rank} << 32 | home.vertex;
}
inline Rank rank_at(Address address) { return static_cast<Rank>(address >> 32); }
inline Vertex vertex_at(Address address) { return static_cast<Vertex>(address); }

/// Collective. The value at each address, from the `values` that the ranks hold for their own vertices.
std::vector<std::int64_t> look_up(const Group& group, std::span<const Address> addresses,
                                  std::span<const std::int64_t> values);

/// Collective. `values` has one for each known vertex. Those of other ranks' vertices are set to theirs.
void refresh_others(const Group& group, const Graph& graph, std::span<std::int64_t> values);

}  // namespace shoal::algorithms
