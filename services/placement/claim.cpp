#include "placement/claim.hpp"

#include "placement/reservations.hpp"

namespace shoal::placement {

Claim::Claim(const Ledger& ledger, const Demand& demand, std::uint32_t tasks, ExpectedUse use,
             std::span<const Borrowing> youngest_first)
    : ledger_(ledger),
      demand_(demand),
      request_(demand.shape->request),
      wanted_(tasks),
      use_(std::move(use)) {
  const std::vector<SlotId> reachable = within_reach(youngest_first);
  make_headroom(reachable);
  const std::unordered_set<SlotId> taken(victims_.begin(), victims_.end());
  // Room may be free already, in part for a gang, or behind a reservation that must now give way.
  ledger.nodes.visit_possible(*demand.shape, NodeId{}, [&](NodeId node) {
    const bool has_room = sites_.contains(node) || times_fitting(request_, ledger.nodes[node].free, 1) > 0;
    if (has_room && is_usable(node)) settle(site_of(node));
    return found_ == wanted_;
  });
  for (const SlotId id : reachable) {
    if (found_ == wanted_) return;
    if (!taken.contains(id)) consider(id);
  }
}

/// Passes over the queues that owe this demand nothing, without a look at their slots.
std::vector<SlotId> Claim::within_reach(std::span<const Borrowing> borrowings) const {
  std::vector<bool> owes;
  for (const auto& queue : ledger_.tree.queues()) {
    owes.push_back(queue->leaf && use_.may_take(demand_, demand_.batch(), *queue, demand_.shape->types));
  }
  std::vector<SlotId> slots;
  for (const auto [slot, queue] : borrowings) {
    if (owes[queue]) slots.push_back(slot);
  }
  return slots;
}

/// Where a sibling has borrowed up to their parent's maximum, its tasks are in the way on whichever node.
void Claim::make_headroom(std::span<const SlotId> youngest_first) {
  for (const SlotId id : youngest_first) {
    if (use_.allowed(demand_, wanted_) == wanted_) break;
    const Slot& slot = ledger_.nodes.slots[id];
    const TypeSet lacking = use_.lacking_beside(demand_, wanted_, *slot.demand);
    if (slot.stopping || lacking == 0 || !may_take(slot, lacking)) continue;
    deduct(*slot.demand);
    take(id);
    stopped_for_ = wanted_;
  }
  wanted_ = use_.allowed(demand_, wanted_);
}

/// Takes note of one more slot that could be stopped, and chooses a node's victims when they are enough.
void Claim::consider(SlotId id) {
  const Slot& slot = ledger_.nodes.slots[id];
  if (slot.stopping || !may_take(slot, demand_.shape->types) || !is_usable(slot.node)) return;
  Site& site = site_of(slot.node);
  site.candidates.push_back(id);
  site.offered = site.offered + slot.request();
  if (times_fitting(request_, site.room + site.offered, 1) > 0) choose_victims(site);
}

void Claim::choose_victims(Site& site) {
  const auto withdraw = [&](SlotId id) {
    std::erase(site.candidates, id);
    site.offered = site.offered - ledger_.nodes.slots[id].request();
  };
  const std::vector<SlotId> needed = needed_candidates(site);
  const TypeSet lacking = request_.beyond(site.room);
  // Each victim lowers its queue's use, which may put the next one out of reach.
  std::vector<std::pair<const Demand*, Amount>> deducted;
  for (const SlotId id : needed) {
    const Slot& slot = ledger_.nodes.slots[id];
    if (!may_take(slot, lacking)) {
      for (const auto& [demand, tasks] : deducted) {
        use_.add(*demand, tasks);
        gangs_.erase(demand);
      }
      withdraw(id);
      return;
    }
    if (const Amount tasks = deduct(*slot.demand)) deducted.emplace_back(slot.demand, tasks);
  }
  for (const SlotId id : needed) {
    withdraw(id);
    take(id);
  }
  settle(site);
}

/// The fewest of the candidates that make room for one task. The oldest are spared first.
std::vector<SlotId> Claim::needed_candidates(const Site& site) const {
  std::vector<SlotId> needed;
  Resources room = site.room + site.offered;
  for (std::size_t index = site.candidates.size(); index-- > 0;) {
    const SlotId id = site.candidates[index];
    const Resources without = room - ledger_.nodes.slots[id].request();
    if (times_fitting(request_, without, 1) > 0) {
      room = without;
    } else {
      needed.push_back(id);
    }
  }
  return needed;
}

bool Claim::is_usable(NodeId node) const {
  const auto& hold = ledger_.nodes[node].hold;
  const bool is_firm =
      hold && (hold->urgent || ledger_.now < hold->reservation->demand->room_shielded_until());
  return ledger_.nodes.is_possible(*demand_.shape, node) && !is_firm;
}

bool Claim::may_take(const Slot& slot, TypeSet lacking) const {
  const std::uint32_t tasks = demand_.shape->gang ? wanted_ : found_ + 1;
  return stops_gang(*slot.demand) ||
         use_.may_take(demand_, tasks, *slot.demand->queue, lacking & slot.demand->shape->types);
}

/// Takes one task off the expected use, or a whole gang the first time. Returns how many.
Amount Claim::deduct(const Demand& victim) {
  if (victim.shape->gang && !gangs_.insert(&victim).second) return 0;
  const Amount tasks = victim.shape->gang ? victim.running : 1;
  use_.add(victim, -tasks);
  return tasks;
}

void Claim::take(SlotId id) {
  const Slot& slot = ledger_.nodes.slots[id];
  Site& site = site_of(slot.node);
  site.room = site.room + slot.request();
  victims_.push_back(id);
}

Claim::Site& Claim::site_of(NodeId node) {
  return sites_.try_emplace(node, Site{.room = ledger_.nodes[node].free}).first->second;
}

void Claim::settle(Site& site) {
  const std::uint32_t tasks = times_fitting(request_, site.room, wanted_ - found_);
  site.room = site.room - request_ * tasks;
  site.tasks += tasks;
  found_ += tasks;
}

std::vector<Portion> Claim::portions() const {
  std::vector<Portion> portions;
  for (const auto& [node, site] : sites_) {
    if (site.tasks > 0) portions.push_back({node, site.tasks});
  }
  return portions;
}

}  // namespace shoal::placement
