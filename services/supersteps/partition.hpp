#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "shoal/graph.hpp"
#include "shoal/group.hpp"
#include "supersteps/array.hpp"

namespace shoal::supersteps {

/// Which rank has which ids. Checkpoints hold a rank's vertices, so a change in how the bounds are chosen
/// keeps stored ones from being resumed.
class Partition {
 public:
  Partition() = default;
  /// Collective. Chooses ranges that hold about equally many of the ranks' ids, of which this has `count`.
  Partition(const Group& group, std::uint64_t count, const std::function<VertexId(std::uint64_t)>& id_at);

  /// With no branch, since ids in no order would mispredict each.
  [[nodiscard]] std::uint32_t owner(VertexId id) const {
    std::size_t low = 0;
    for (std::size_t size = firsts_.size(); size > 1; size -= size / 2) {
      low += firsts_[low + size / 2] <= id ? size / 2 : 0;
    }
    return static_cast<std::uint32_t>(low);
  }

  /// How many of the ascending ids each rank has.
  [[nodiscard]] std::vector<std::uint64_t> counts_of(std::span<const VertexId> ids) const;

 private:
  /// Each rank's least id.
  std::vector<VertexId> firsts_;
};

/// Collective. Moves each value to the rank that `owner_of` its index names, which is asked before the value
/// moves. Those that stay keep their order, and the rest follow them in the order of their senders.
template <class Value, class OwnerOf>
void deal(const Group& group, Array<Value>& values, OwnerOf owner_of) {
  if (group.size() == 1) return;
  const std::uint32_t own = group.rank();
  std::vector<std::uint64_t> sent(group.size());
  std::size_t first_leaving = values.size();
  for (std::size_t i = values.size(); i-- > 0;) {
    if (const std::uint32_t owner = owner_of(i); owner != own) {
      ++sent[owner];
      first_leaving = i;
    }
  }
  std::vector<std::uint64_t> received(group.size());
  group.all_to_all(sent, received);

  const Array<Value> leaving(std::reduce(sent.begin(), sent.end()));
  std::vector<Value*> ends;
  ends.reserve(sent.size());
  for (Value* at = leaving.data(); const auto count : sent) ends.push_back(std::exchange(at, at + count));
  ends[own] = values.data() + first_leaving;
  for (std::size_t i = first_leaving; i < values.size(); ++i) *ends[owner_of(i)]++ = values[i];
  values.resize(values.size() - leaving.size());
  group.all_to_all(leaving, values.extend(std::reduce(received.begin(), received.end())), sent, received);
}

}  // namespace shoal::supersteps
