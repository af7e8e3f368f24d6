#include "placement/preemption.hpp"

#include <set>
#include <tuple>
#include <unordered_map>

#include "placement/claim.hpp"
#include "placement/lending.hpp"

namespace shoal::placement {
namespace {

/// Busy queues hover about their guarantees as tasks come and go, which is no reason to stop any.
constexpr double near_enough = 0.98;

/// Who has more than their guarantee, in slots or in room that is kept for them.
class Debts {
 public:
  Debts(const Ledger& ledger, const Reservations& reservations)
      : owes_(ledger.tree.queues().size()), owing_children_(owes_.size()) {
    ExpectedUse use(ledger.tree);
    for (const Reservation& reservation : reservations.all()) {
      if (!reservation.urgent) use.add(*reservation.demand, reservation.demand->batch());
    }
    for (const auto& queue : ledger.tree.queues()) {
      for (const Earmark& earmark : queue->earmarks) {
        if (!earmark.urgent) use.add(*earmark.demand, earmark.tasks);
      }
    }
    for (std::size_t index = owes_.size(); --index > 0;) {
      const auto& queue = ledger.tree.queues()[index];
      owes_[queue->index] = (queue->leaf || owing_children_[queue->index] > 0) && use.borrowed(*queue) != 0;
      if (owes_[queue->index]) ++owing_children_[queue->above()->index];
    }
  }

  [[nodiscard]] bool sibling_owes(const Queue& queue) const {
    return owing_children_[queue.above()->index] > (owes_[queue.index] ? 1U : 0U);
  }

 private:
  std::vector<bool> owes_;
  std::vector<std::uint32_t> owing_children_;
};

/// True if a task waits that would fit in the guarantee of the leaf, or of a queue above it, whose sibling
/// has borrowed.
bool is_starved(const Ledger& ledger, const Debts& debts, const Queue& leaf) {
  for (const Queue* queue = &leaf; queue->depth > 0; queue = queue->above()) {
    if (!debts.sibling_owes(*queue)) continue;
    const TypeSet satisfied = queue->used.beyond(fraction_of(queue->guarantee, near_enough));
    Resources room = Resources::from([&](ResourceType type) {
      return (satisfied >> type & 1) != 0 ? 0 : queue->guarantee[type] - queue->used[type];
    });
    for (const Queue* below = &leaf; below != queue; below = below->above()) {
      room = min(room, below->max - below->used);
    }
    const auto is_guaranteed = [&](const Demand& demand) {
      return ledger.nodes.is_possible(*demand.shape) &&
             times_fitting(demand.shape->request, room, demand.batch()) == demand.batch();
    };
    const ShapeSet shapes = ledger.shapes.fitting(room) & ledger.nodes.possible_shapes();
    if (ledger.tree.first_in(leaf, shapes, is_guaranteed, Maximums::ignored) != nullptr) return true;
  }
  return false;
}

/// The slots that could be stopped now, the youngest first. Takes those that are stopping off `use`, and sets
/// the alarm for when more could be.
std::vector<Borrowing> list_borrowings(const Ledger& ledger, ExpectedUse& use, Alarm& alarm) {
  std::vector<bool> borrows;
  for (const auto& queue : ledger.tree.queues()) borrows.push_back(!queue->used.fits_in(queue->guarantee));
  std::vector<std::tuple<Time, SlotId, std::uint32_t>> starts;
  ledger.nodes.slots.each([&](SlotId id, const Slot& slot) {
    const Demand& demand = *slot.demand;
    if (slot.stopping) return use.add(demand, -1);
    if (!demand.preemptible || !borrows[demand.queue->index]) return;
    if (const Time end = demand.shielded_until(slot.start); end > ledger.now) return alarm.set(end);
    starts.emplace_back(slot.start, id, demand.queue->index);
  });
  std::ranges::sort(starts, std::greater{});
  std::vector<Borrowing> borrowings;
  borrowings.reserve(starts.size());
  for (const auto& [start, id, queue] : starts) borrowings.push_back({id, queue});
  return borrowings;
}

/// One review's preemptions, for all the starved queues.
class Reclaimer {
 public:
  Reclaimer(Ledger& ledger, Reservations& reservations, Decisions& out, Alarm& alarm)
      : ledger_(ledger), reservations_(reservations), out_(out), use_(ledger.tree) {
    for (const Reservation& reservation : reservations.all()) {
      if (const Time end = reservation.demand->room_shielded_until(); end > ledger.now) alarm.set(end);
      if (!reservation.urgent) continue;
      for (const NodeId node : reservation.nodes) {
        promise(*reservation.demand, ledger.nodes[node].hold->tasks);
      }
    }
    youngest_first_ = list_borrowings(ledger, use_, alarm);
  }

  /// Returns false if some of what the leaf is owed could not be had.
  bool reclaim_for(const Queue& leaf) {
    // When one demand of a shape finds too few victims, so would the next.
    std::set<std::pair<const Shape*, std::uint32_t>> exhausted;
    const auto is_owed = [&](const Demand& demand) {
      return ledger_.nodes.is_possible(*demand.shape) && could_start(*demand.job) &&
             !exhausted.contains({demand.shape, demand.batch()}) && owed(demand) >= demand.batch();
    };
    const ShapeSet shapes = ledger_.nodes.possible_shapes();
    while (Demand* const demand = ledger_.tree.first_in(leaf, shapes, is_owed, Maximums::ignored)) {
      if (const std::uint32_t tasks = owed(*demand); claim_room(*demand, tasks) < tasks) {
        exhausted.emplace(demand->shape, demand->batch());
      }
    }
    return exhausted.empty();
  }

 private:
  [[nodiscard]] std::uint32_t owed(const Demand& demand) const {
    const auto found = promised_.find(&demand);
    const std::uint32_t promised = found == promised_.end() ? 0 : std::min(found->second, demand.waiting);
    return use_.owed(demand, demand.waiting - promised);
  }

  /// False if the jobs that room is being made for will bring the user to `user_max_jobs`.
  [[nodiscard]] bool could_start(const Job& job) const {
    const auto found = starting_.find(job.member);
    return job.started || found == starting_.end() || found->second.contains(&job) ||
           job.queue->allows_more_than(job.member->running_jobs + found->second.size());
  }

  void promise(const Demand& demand, std::uint32_t tasks) {
    if (!demand.job->started) starting_[demand.job->member].insert(demand.job);
    promised_[&demand] += tasks;
    use_.add(demand, tasks);
  }

  /// Returns how many of the tasks it has made room for.
  std::uint32_t claim_room(Demand& demand, std::uint32_t tasks) {
    for (;;) {
      const Claim claim(ledger_, demand, tasks, use_, youngest_first_);
      tasks = claim.found();
      if (tasks < demand.batch()) return 0;
      if (claim.is_wasteful()) continue;
      carry_out(claim, demand);
      return tasks;
    }
  }

  void stop(SlotId id) {
    if (!ledger_.nodes.stop(id)) return;
    Demand& demand = *ledger_.nodes.slots[id].demand;
    demand.was_preempted = true;
    note_loss(ledger_, demand, demand.stint_start == ledger_.nodes.slots[id].start);
    use_.add(demand, -1);
    ++ledger_.preemptions;
    out_.preemptions.push_back({id});
  }

  void carry_out(const Claim& claim, Demand& demand) {
    for (const SlotId id : claim.victims()) stop(id);
    const auto is_gang = [&](SlotId id) { return ledger_.nodes.slots[id].demand->shape->gang; };
    if (std::ranges::any_of(claim.victims(), is_gang)) {
      for (const auto [id, queue] : youngest_first_) {
        if (claim.stops_gang(*ledger_.nodes.slots[id].demand)) stop(id);
      }
    }
    const std::vector<Portion> portions = claim.portions();
    for (const Portion portion : portions) promise(demand, portion.tasks);
    reservations_.add_urgent(demand, portions);
  }

  Ledger& ledger_;
  Reservations& reservations_;
  Decisions& out_;
  ExpectedUse use_;
  std::unordered_map<const Demand*, std::uint32_t> promised_;
  std::unordered_map<const Member*, std::set<const Job*>> starting_;
  std::vector<Borrowing> youngest_first_;
};

}  // namespace

Reclaim foresee_reclaim(const Ledger& ledger, const Demand& demand) {
  ExpectedUse use(ledger.tree);
  Alarm unused;
  const std::vector<Borrowing> borrowings = list_borrowings(ledger, use, unused);
  if (use.owed(demand, demand.batch()) < demand.batch()) return Reclaim::not_owed;
  const Claim claim(ledger, demand, demand.batch(), use, borrowings);
  return claim.found() == demand.batch() ? Reclaim::possible : Reclaim::no_victims;
}

void review_guarantees(Ledger& ledger, Reservations& reservations, Decisions& out, Alarm& alarm) {
  const Debts debts(ledger, reservations);
  std::optional<Reclaimer> reclaimer;
  for (const auto& queue : ledger.tree.queues()) {
    if (queue->waiting_tasks == 0 || !is_starved(ledger, debts, *queue)) {
      queue->starved_since.reset();
      continue;
    }
    if (!queue->starved_since) queue->starved_since = ledger.now;
    const Time due = std::max(*queue->starved_since + ledger.config.preempt_after, queue->next_claim);
    if (due > ledger.now) {
      alarm.set(due);
      continue;
    }
    if (!reclaimer) reclaimer.emplace(ledger, reservations, out, alarm);
    if (!reclaimer->reclaim_for(*queue)) queue->next_claim = ledger.now + ledger.config.preempt_after / 4;
  }
}

}  // namespace shoal::placement
