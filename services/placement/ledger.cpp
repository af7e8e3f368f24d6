#include "placement/ledger.hpp"

#include "placement/lending.hpp"

namespace shoal::placement {

void Ledger::start_stint(Demand& demand) const {
  demand.awaits_stint = false;
  begin_stint(*this, demand);
}

/// Each pass follows one more pointer from every slot, while the loads for the others are under way.
void Ledger::prefetch_releases(std::span<const Slot* const> slots) const {
  for (const Slot* slot : slots) prefetch(slot->demand, Demand::hot_bytes);
  for (const Slot* slot : slots) touch(&nodes[slot->node], Node::hot_bytes);
  for (const Slot* slot : slots) touch(slot->demand->job, Account::hot_bytes);
  for (const Slot* slot : slots) touch(slot->demand->job->parent, Account::hot_bytes);
  for (const Slot* slot : slots) {
    const Account& above = *slot->demand->job->parent;
    above.children.prefetch_runs();
    above.parent->children.prefetch_rank(above);
  }
}

void Ledger::settle_releases() {
  constexpr std::size_t slots_at_once = 32;
  for (std::span<const SlotId> rest = released_; !rest.empty();) {
    const auto ids = rest.first(std::min(rest.size(), slots_at_once));
    rest = rest.subspan(ids.size());
    std::array<const Slot*, slots_at_once> slots{};
    std::ranges::transform(ids, slots.begin(), [&](SlotId id) { return &nodes.slots[id]; });
    prefetch_releases(std::span(slots).first(ids.size()));
    for (std::size_t index = 0; index < ids.size(); ++index) {
      Demand& demand = *slots[index]->demand;
      nodes.vacate(ids[index]);
      tree.refund(demand);
    }
  }
  tree.finish_refunds();
  released_.clear();
}

}  // namespace shoal::placement
