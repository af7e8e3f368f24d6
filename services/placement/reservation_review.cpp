// Which demands get room kept for them, and where. reservations.cpp keeps it and hands it over.
#include <bit>
#include <functional>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "placement/lending.hpp"
#include "placement/reservations.hpp"

namespace shoal::placement {
namespace {

/// These two bound the cost of a review, and the room that stands idle.
constexpr std::size_t most_reservations = 32;
constexpr std::size_t most_nodes_compared_for_a_task = 8;

constexpr Duration most_patience = std::chrono::hours(24 * 365);

bool is_senior(const Demand& demand, const Demand& other) {
  const std::int32_t priority = demand.job->spec.priority;
  const std::int32_t others = other.job->spec.priority;
  if (demand.queue == other.queue && priority != others) return priority > others;
  return std::tie(demand.in_line_since, demand.blocked_since) <
         std::tie(other.in_line_since, other.blocked_since);
}

/// True if a task of the first shape could use any room that is gathered for the second.
bool is_covered(const Shape& shape, const Shape& by) {
  return shape.request.fits_in(by.request) && has_labels(by.key->labels, shape.key->labels);
}

/// The lowest queue whose own maximum leaves no room for the demand's batch, if it ever could; or null.
const Queue* held_back_by(const Demand& demand) {
  const Queue* lowest = nullptr;
  const std::uint32_t tasks = demand.batch();
  for (const Queue* queue = demand.queue; queue->capped; queue = queue->above()) {
    if (times_fitting(demand.shape->request, queue->max, tasks) < tasks) return nullptr;
    if (lowest != nullptr || queue->config.max >= 1) continue;
    if (times_fitting(demand.shape->request, queue->max - queue->used, tasks) < tasks) lowest = queue;
  }
  return lowest;
}

}  // namespace

void Reservations::review(Alarm& alarm) {
  review_lending(ledger_);
  review_existing(alarm);
  review_maximums(alarm);
  review_gangs(alarm);
  review_tasks(alarm);
  review_stints();
}

void Reservations::review_existing(Alarm& alarm) {
  for (auto next = reservations_.begin(); next != reservations_.end();) {
    Reservation& reservation = *next++;
    const Demand& demand = *reservation.demand;
    if (demand.job->held || (FairTree::capping(demand) != nullptr && is_hopeless(reservation)) ||
        (!reservation.urgent && !deserves_room(demand))) {
      drop(reservation);
      continue;
    }
    if (reservation.urgent) continue;

    // A start that is known can only come closer, as tasks end before their limits.
    const bool impatient = ledger_.now >= reservation.planned + reservation.patience;
    if (impatient || reservation.start) {
      const auto better = plan(demand, reservation.start ? Guessing::no : Guessing::yes, false);
      if (better) take_nodes(reservation, *better);
    }
    if (impatient) {
      reservation.planned = ledger_.now;
      reservation.patience = std::min(2 * reservation.patience, most_patience);
    }
    if (!reservation.start) alarm.set(reservation.planned + reservation.patience);
  }
}

void Reservations::review_maximums(Alarm& alarm) {
  const auto is_urgent = [](const Earmark& earmark) { return earmark.urgent; };
  for (const auto& queue : ledger_.tree.queues()) std::erase_if(queue->earmarks, is_urgent);
  for (const Reservation& reservation : reservations_) {
    if (!reservation.urgent) continue;
    const Demand* const demand = reservation.demand;
    for (Queue* queue = demand->queue; queue->capped; queue = queue->above()) {
      auto& earmarks = queue->earmarks;
      std::erase_if(earmarks, std::not_fn(is_urgent));
      if (earmarks.empty() || earmarks.back().demand != demand) earmarks.push_back({demand, 0, true});
      for (const NodeId node : reservation.nodes) earmarks.back().tasks += ledger_.nodes[node].hold->tasks;
    }
  }
  for (const auto& queue : ledger_.tree.queues()) {
    if (queue->config.max < 1) review_maximum(*queue, alarm);
  }
}

/// The earmark goes to the senior gang that the maximum holds back, or else to the task whose turn it is.
void Reservations::review_maximum(Queue& queue, Alarm& alarm) {
  const auto is_worthy = [&](const Demand& demand) {
    return times_fitting(demand.shape->request, demand.queue->max, demand.batch()) == demand.batch() &&
           ledger_.nodes.could_hold(demand) && deserves_room(demand);
  };
  std::erase_if(queue.earmarks,
                [&](const Earmark& mark) { return !mark.urgent && !is_worthy(*mark.demand); });
  if (!queue.earmarks.empty()) return;

  const ShapeSet shapes = ledger_.nodes.possible_shapes();
  const auto is_task = [&](const Demand& demand) { return !demand.shape->gang && is_worthy(demand); };
  Demand* const task = ledger_.tree.first_in(queue, shapes, is_task, Maximums::ignored);
  Demand* chosen =
      task != nullptr && held_back_by(*task) == &queue && is_overdue(*task, alarm) ? task : nullptr;
  for (Demand* const gang : gangs_in_line(queue, Maximums::ignored)) {
    if (held_back_by(*gang) != &queue || !is_overdue(*gang, alarm)) continue;
    if (chosen != nullptr && chosen->shape->gang && !is_senior(*gang, *chosen)) continue;
    if (is_worthy(*gang)) chosen = gang;
  }
  if (chosen != nullptr) queue.earmarks.push_back({chosen, chosen->batch()});
}

/// The gangs that have no reservation, in the fair order. Any user may have one gang running or reserved out
/// of turn. Further ones wait behind the tasks that are ahead of them, which they would otherwise starve.
std::vector<Demand*> Reservations::gangs_in_line(const Queue& queue, Maximums maximums) const {
  const ShapeSet gang_shapes =
      ledger_.shapes.waiting([&](std::size_t page) { return ledger_.shapes.pages()[page].gangs; });
  std::vector<Demand*> gangs;
  if (gang_shapes.empty()) return gangs;
  const auto is_possible = [&](const Demand& demand) { return ledger_.nodes.is_possible(*demand.shape); };
  const auto list_until_task = [&](const Demand& demand) {
    if (demand.shape->gang && demand.reservations == 0 && is_possible(demand)) {
      gangs.push_back(&ledger_.tree.demands[demand.id]);
    }
    return !demand.shape->gang && is_possible(demand);
  };
  if (ledger_.tree.first_in(queue, ledger_.nodes.possible_shapes(), list_until_task, maximums) == nullptr)
    return gangs;

  std::unordered_set<const Member*> served;
  for (const Demand* gang : gangs) served.insert(gang->job->member);
  for (const Reservation* reservation : gangs_) served.insert(reservation->demand->job->member);
  const auto list_if_only = [&](const Demand& demand) {
    const Member* const member = demand.job->member;
    if (demand.shape->gang && member->gang_slots == 0 && !served.contains(member) &&
        ledger_.nodes.could_hold(demand)) {
      gangs.push_back(&ledger_.tree.demands[demand.id]);
      served.insert(member);
    }
    return false;
  };
  std::ignore = ledger_.tree.first_in(queue, gang_shapes, list_if_only, maximums);
  return gangs;
}

void Reservations::review_gangs(Alarm& alarm) {
  std::unordered_map<const Shape*, const Demand*> refused;
  for (Demand* const gang : gangs_in_line(ledger_.tree.root(), Maximums::obeyed)) {
    if (!is_overdue(*gang, alarm)) continue;
    const Demand*& alike = refused[gang->shape];
    if (alike != nullptr && gang->waiting >= alike->waiting && !is_senior(*gang, *alike)) continue;
    if (deserves_room(*gang) && !reserve(*gang, alarm)) alike = gang;
  }
}

/// Goes down the fair order. A task gets room kept for it only if no task ahead of it could use that room.
void Reservations::review_tasks(Alarm& alarm) {
  std::vector<const Shape*> ahead;
  const auto is_next = [&](const Demand& demand) {
    const Shape& shape = *demand.shape;
    return !shape.gang && ledger_.nodes.is_possible(shape) &&
           std::ranges::none_of(ahead, [&](const Shape* other) { return is_covered(*other, shape); });
  };
  std::vector<ShapeMask> left;
  for (const ShapePage& page : ledger_.shapes.pages()) left.push_back(page.waiting & ~page.gangs);

  for (ShapeSet shapes = ledger_.nodes.possible_shapes(); ahead.size() < most_reservations;) {
    Demand* const demand = ledger_.tree.first(shapes, is_next);
    if (demand == nullptr) return;
    const Shape& shape = *demand->shape;
    ahead.push_back(&shape);
    const bool has_room_kept = std::ranges::any_of(
        reservations_, [&](const Reservation& reservation) { return reservation.demand->shape == &shape; });
    if (is_overdue(*demand, alarm) && !has_room_kept && deserves_room(*demand)) reserve(*demand, alarm);

    for (std::size_t page = 0; page < left.size(); ++page) {
      for (ShapeMask rest = left[page]; rest != 0; rest &= rest - 1) {
        const Shape& other = *ledger_.shapes.pages()[page].shapes[std::countr_zero(rest)];
        if (is_covered(shape, other)) left[page] &= ~other.mask();
      }
    }
    shapes = shapes & ledger_.shapes.waiting([&](std::size_t page) { return left[page]; });
  }
}

void Reservations::review_stints() {
  const auto consider = [&](Demand& demand) {
    if (lending_for(ledger_, demand) != Lending::for_a_stint) return;
    demand.awaits_stint = true;
    begin_stint(ledger_, demand);
  };
  for (const Reservation& reservation : reservations_) {
    if (!reservation.urgent) consider(*reservation.demand);
  }
  for (const auto& queue : ledger_.tree.queues()) {
    for (const Earmark& earmark : queue->earmarks) {
      if (!earmark.urgent) consider(ledger_.tree.demands[earmark.demand->id]);
    }
  }
}

bool Reservations::deserves_room(const Demand& demand) const {
  const Shape& shape = *demand.shape;
  if (demand.job->held || lending_for(ledger_, demand) == Lending::refused) return false;
  const auto could_use_the_room = [&](const Demand& other) {
    return !other.shape->gang && is_covered(*other.shape, shape) && ledger_.nodes.is_possible(*other.shape);
  };
  return ledger_.tree.first_above(*demand.job, ledger_.shapes.fitting(shape.request), could_use_the_room) ==
         nullptr;
}

bool Reservations::is_overdue(Demand& demand, Alarm& alarm) const {
  if (!demand.blocked_since) demand.blocked_since = ledger_.now;
  demand.in_line_since = *demand.blocked_since;
  if (demand.shape->gang)
    demand.in_line_since = std::max(demand.in_line_since, demand.job->member->gang_served);
  const Time due = *demand.blocked_since + ledger_.config.reserve_after;
  if (due > ledger_.now) alarm.set(due);
  return due <= ledger_.now;
}

bool Reservations::reserve(Demand& demand, Alarm& alarm) {
  Reservation* junior = nullptr;
  std::size_t count = 0;
  for (Reservation& reservation : reservations_) {
    if (reservation.urgent) continue;
    ++count;
    if (is_senior(junior != nullptr ? *junior->demand : demand, *reservation.demand)) junior = &reservation;
  }
  if (count >= most_reservations && junior == nullptr) return false;

  auto found = plan(demand, Guessing::yes, false);
  if (!found && junior != nullptr) found = plan(demand, Guessing::yes, true);
  if (!found) return false;
  if (count >= most_reservations) drop(*junior);
  if (!add(demand, *found, false).start) alarm.set(ledger_.now + first_patience);
  return true;
}

/// With `displacing`, it may choose nodes that are held for junior demands.
std::optional<Forecast> Reservations::plan(const Demand& demand, Guessing guessing, bool displacing) {
  std::vector<NodeId> candidates;
  for (const Reservation& reservation : reservations_) {
    if (reservation.demand == &demand && !reservation.urgent) candidates = reservation.nodes;
  }
  ledger_.nodes.visit_possible(*demand.shape, cursor_, [&](NodeId node) {
    const Hold* const hold = ledger_.nodes[node].hold.get();
    if (hold == nullptr || (displacing && !hold->urgent && is_senior(demand, *hold->reservation->demand))) {
      candidates.push_back(node);
    }
    return !demand.shape->gang && candidates.size() >= most_nodes_compared_for_a_task;
  });
  if (!candidates.empty()) cursor_ = NodeId{raw(candidates.back()) + 1};
  return forecast(ledger_, demand, candidates, guessing);
}

}  // namespace shoal::placement
