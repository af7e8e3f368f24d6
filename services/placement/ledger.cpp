#include "placement/ledger.hpp"

#include "placement/lending.hpp"

namespace shoal::placement {

void Ledger::start_stint(Demand& demand) const {
  demand.awaits_stint = false;
  begin_stint(*this, demand);
}

/// Each pass follows one more pointer from every slot, while the loads for the others are under way.
void Ledger::prefetch_releases(std::span<const SlotId> ids) const {
  for (const SlotId id : ids) {
    prefetch(nodes.slots[id].demand, Demand::hot_bytes);
    prefetch(&nodes[nodes.slots[id].node], Node::hot_bytes);
  }
  for (const SlotId id : ids) {
    prefetch(nodes.slots[id].demand->job, Account::hot_bytes);
    const std::span<const SlotId> neighbours = nodes[nodes.slots[id].node].slots;
    prefetch(neighbours.data(), neighbours.size_bytes() + cache_line_bytes - 1);
  }
  for (const SlotId id : ids) prefetch(nodes.slots[id].demand->job->parent, Account::hot_bytes);
  for (const SlotId id : ids) {
    const Job& job = *nodes.slots[id].demand->job;
    job.parent->children.prefetch_around(job.rank);
    job.parent->parent->children.prefetch_around(job.parent->rank);
  }
}

void Ledger::settle_releases() {
  constexpr std::size_t slots_at_once = 32;
  for (std::span<const SlotId> rest = released_; !rest.empty();) {
    const auto ids = rest.first(std::min(rest.size(), slots_at_once));
    rest = rest.subspan(ids.size());
    prefetch_releases(ids);
    for (const SlotId id : ids) {
      Demand& demand = *nodes.slots[id].demand;
      nodes.vacate(id);
      tree.refund(demand);
    }
  }
  tree.finish_refunds();
  released_.clear();
}

}  // namespace shoal::placement
