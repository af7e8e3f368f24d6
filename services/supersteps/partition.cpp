#include "supersteps/partition.hpp"

#include <algorithm>
#include <limits>

namespace shoal::supersteps {

Partition::Partition(const Group& group, std::uint64_t count,
                     const std::function<VertexId(std::uint64_t)>& id_at) {
  constexpr std::uint64_t samples_a_rank = 1024;
  const std::uint64_t stride = group.reduced(count, Reduce::sum) / (samples_a_rank * group.size()) + 1;
  std::vector<VertexId> own;
  for (std::uint64_t i = stride / 2; i < count; i += stride) own.push_back(id_at(i));
  std::vector<VertexId> samples = group.borrow_gather(own, 0).joined();
  std::ranges::sort(samples);
  firsts_.assign(group.size(), std::numeric_limits<VertexId>::min());
  for (std::size_t rank = 1; rank < firsts_.size() && !samples.empty(); ++rank) {
    firsts_[rank] = samples[samples.size() * rank / firsts_.size()];
  }
  group.broadcast(firsts_, 0);
}

std::vector<std::uint64_t> Partition::counts_of(std::span<const VertexId> ids) const {
  std::vector<std::uint64_t> counts(firsts_.size());
  for (std::size_t rank = firsts_.size(); rank-- > 0;) {
    counts[rank] = static_cast<std::uint64_t>(ids.end() - std::ranges::lower_bound(ids, firsts_[rank]));
    ids = ids.first(ids.size() - counts[rank]);
  }
  return counts;
}

}  // namespace shoal::supersteps
