#include "placement/lending.hpp"

#include <unordered_set>

#include "placement/expected_use.hpp"

namespace shoal::placement {
namespace {

constexpr Duration shortest_stint = std::chrono::seconds(1);
/// Keeps times from overflowing.
constexpr Duration longest_stint = std::chrono::hours(24 * 365);

bool batch_fits(const Demand& demand, const Resources& room) {
  return times_fitting(demand.shape->request, room, demand.batch()) == demand.batch();
}

/// True if the demand's own queue has started something smaller since its last loss. Otherwise the fair order
/// is enough, and a reservation could only take the room of others.
bool is_overtaken_at_home(const Ledger& ledger, const Demand& demand) {
  const Resources size = demand.shape->request * demand.batch();
  const auto overtook = [&](const Shape* shape) {
    return shape != nullptr && (shape->among_pages() & ~demand.queue->losses.started_since) == 0 &&
           !shape->is_free() && !size.fits_in(shape->request);
  };
  return std::ranges::any_of(ledger.shapes.pages(), [&](const ShapePage& page) {
    return std::ranges::any_of(page.shapes, overtook);
  });
}

/// What the leaf's stages hold that were preempted before and have no task left to start.
Resources held_by_last_reruns(const Ledger& ledger, const Queue& leaf) {
  Resources held;
  ledger.tree.demands.each([&](DemandId, const Demand& demand) {
    if (demand.queue != &leaf || !demand.was_preempted || demand.waiting > 0) return;
    held = held + demand.shape->request * demand.running;
  });
  return held;
}

/// Adds the leaf's waiting tasks, as far as they fit in a guarantee.
void add_owed_tasks(const Ledger& ledger, const Queue& leaf, ExpectedUse& use) {
  const auto fitting = [&] {
    Resources room;
    for (const Queue* queue = &leaf; queue->depth > 0; queue = queue->above()) {
      room = max(room, queue->guarantee - use[*queue]);
    }
    return ledger.shapes.fitting(room);
  };
  std::unordered_set<const Demand*> added;
  const auto add_until_full = [&](const Demand& demand) {
    const std::uint32_t tasks =
        ledger.nodes.is_possible(*demand.shape) ? use.owed(demand, demand.waiting) : 0;
    if (tasks < demand.batch() || !added.insert(&demand).second) return false;
    use.add(demand, tasks);
    return fitting().empty();
  };
  std::ignore = ledger.tree.first_in(leaf, fitting(), add_until_full, Maximums::ignored);
}

/// By queue: as much of its guarantee as it could use, if it has tasks waiting.
std::vector<Resources> count_claims(const Ledger& ledger) {
  const auto queues = ledger.tree.queues();
  ExpectedUse use(ledger.tree);
  for (const auto& queue : queues) {
    if (queue->waiting_tasks > 0) add_owed_tasks(ledger, *queue, use);
  }
  std::vector<Resources> claims(queues.size());
  for (const auto& leaf : queues) {
    if (leaf->waiting_tasks == 0) continue;
    for (const Queue* queue = leaf.get(); queue->depth > 0; queue = queue->above()) {
      claims[queue->index] = min(queue->guarantee, use[*queue]);
    }
  }
  return claims;
}

}  // namespace

void review_lending(const Ledger& ledger) {
  const auto queues = ledger.tree.queues();
  if (std::ranges::none_of(queues, [](const auto& queue) { return queue->losses.any; })) return;
  const std::vector<Resources> claims = count_claims(ledger);
  // By queue: what its children leave unclaimed of its maximum, and of those above it.
  std::vector<Resources> unclaimed(queues.size());
  for (const auto& queue : queues.subspan(1)) {
    Resources& rest = unclaimed[queue->above()->index];
    rest = rest - claims[queue->index];
  }
  for (const auto& queue : queues) {
    Resources room = queue->max;
    if (queue->depth > 0) room = min(room, unclaimed[queue->above()->index] + claims[queue->index]);
    unclaimed[queue->index] = unclaimed[queue->index] + room;
    queue->losses.room = room;
  }
}

bool would_encroach(const Demand& demand) {
  const Queue& leaf = *demand.queue;
  return leaf.losses.any && !demand.awaits_stint &&
         !batch_fits(demand, max(leaf.guarantee, leaf.losses.room) - leaf.used);
}

Lending lending_for(const Ledger& ledger, const Demand& demand) {
  if (!would_encroach(demand)) return Lending::allowed;
  const Queue& leaf = *demand.queue;
  const bool may_have_stint = demand.running == 0 && leaf.guaranteed_share > 0;
  if (!batch_fits(demand, leaf.losses.room)) {
    if (!may_have_stint || ledger.now < leaf.losses.next_stint) return Lending::refused;
  } else if (!is_overtaken_at_home(ledger, demand)) {
    return Lending::refused;
  } else if (!may_have_stint || !demand.was_preempted) {
    return Lending::allowed;
  }
  // During a stint its queue's other tasks are stopped in its place. Those that were stopped before may end
  // first.
  const Resources reruns = held_by_last_reruns(ledger, leaf);
  const bool spares_reruns = reruns == Resources{} || batch_fits(demand, leaf.losses.room - reruns);
  return spares_reruns ? Lending::for_a_stint : Lending::refused;
}

void begin_stint(const Ledger& ledger, Demand& demand) {
  Queue& leaf = *demand.queue;
  const Duration first_length = 2 * std::min(ledger.config.preempt_after, longest_stint);
  demand.stint_start = ledger.now;
  demand.stint_length = std::max({demand.stint_length, first_length, shortest_stint});
  const double share = ledger.tree.scale().dominant(demand.shape->request * demand.batch());
  const auto spacing = std::min<std::chrono::duration<double>>(
      longest_stint, demand.stint_length * (share / std::max(leaf.guaranteed_share, 1e-9)));
  leaf.losses.next_stint = std::max(leaf.losses.next_stint, ledger.now + duration_cast<Duration>(spacing));
}

void note_loss(const Ledger& ledger, Demand& demand, bool ends_stint) {
  Losses& losses = demand.queue->losses;
  // A later loss does not put the next stint off, or a queue that often loses would never get one.
  if (!std::exchange(losses.any, true)) losses.next_stint = ledger.now + ledger.config.preempt_after;
  losses.started_since = 0;
  if (!ends_stint) return;
  demand.awaits_stint = false;
  demand.stint_start.reset();
  demand.stint_length = std::min(2 * demand.stint_length, longest_stint);
}

}  // namespace shoal::placement
