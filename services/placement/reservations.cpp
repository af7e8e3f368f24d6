#include "placement/reservations.hpp"

#include <bit>
#include <tuple>
#include <unordered_map>

namespace shoal::placement {
namespace {

/// These two bound the cost of a review, and the room that stands idle.
constexpr std::size_t most_reservations = 32;
constexpr std::size_t most_nodes_compared_for_a_task = 16;

constexpr Duration first_patience = std::chrono::minutes(1);
constexpr Duration most_patience = std::chrono::hours(24 * 365);

bool is_senior(const Demand& demand, const Demand& other) {
  const std::int32_t priority = demand.job->spec.priority;
  const std::int32_t others = other.job->spec.priority;
  if (demand.queue == other.queue && priority != others) return priority > others;
  return demand.blocked_since < other.blocked_since;
}

/// True if a task of the first shape could use any room that is gathered for the second.
bool is_covered(const Shape& shape, const Shape& by) {
  return shape.request.fits_in(by.request) && has_labels(by.key->labels, shape.key->labels);
}

/// True if the gang fits beside the guarantees of the other queues that have work.
bool fits_beside_guarantees(const Ledger& ledger, const Demand& gang) {
  Resources room = ledger.nodes.capacity();
  for (const auto& queue : ledger.tree.queues()) {
    if (!queue->leaf || queue.get() == gang.queue) continue;
    room = room - (queue->waiting_tasks > 0 ? queue->guarantee : min(queue->guarantee, queue->used));
  }
  return times_fitting(gang.shape->request, room, gang.waiting) == gang.waiting;
}

}  // namespace

void Reservations::serve(Decisions& out) {
  // A gang may use room anywhere, but a single task waits for its own node.
  const bool loosened = ledger_.nodes.take_loosened();
  if (!loosened && gangs_ == 0) return;
  for (auto next = reservations_.begin(); next != reservations_.end();) {
    Reservation& reservation = *next++;
    Demand& demand = *reservation.demand;
    const bool over = demand.waiting == 0 || FairTree::capping(demand) != nullptr ||
                      (demand.shape->gang ? placer_.start_gang(demand, reservation.nodes, out)
                                          : loosened && serve_task(reservation, out));
    if (over) drop(reservation);
  }
}

/// Returns true when the reservation has done its work.
bool Reservations::serve_task(Reservation& reservation, Decisions& out) {
  Demand& demand = *reservation.demand;
  const Shape& shape = *demand.shape;
  const NodeId id = reservation.nodes[0];
  const Node& node = ledger_.nodes[id];
  std::uint32_t tasks = node.hold->tasks;
  const auto is_alike = [&](const Demand& other) { return other.shape == &shape; };
  for (; tasks > 0 && times_fitting(shape.request, node.free, 1) > 0; --tasks) {
    if (demand.waiting == 0 || FairTree::capping(demand) != nullptr) return true;
    // A reservation makes up for size alone, so among equal tasks the fair order still decides.
    Demand& served = reservation.urgent ? demand : *ledger_.tree.first(shape.mask(), is_alike);
    ledger_.grant(served, {id, 1}, out);
    // Its next task may reserve at once, but behind those that are waiting to.
    if (demand.waiting > 0) demand.blocked_since = ledger_.now - ledger_.config.reserve_after;
  }
  if (tasks > 0 && tasks < node.hold->tasks) take_nodes(reservation, {.portions = {{id, tasks}}});
  return tasks == 0;
}

void Reservations::review(Alarm& alarm) {
  review_existing(alarm);
  review_gangs(alarm);
  review_tasks(alarm);
}

void Reservations::review_existing(Alarm& alarm) {
  for (auto next = reservations_.begin(); next != reservations_.end();) {
    Reservation& reservation = *next++;
    const Demand& demand = *reservation.demand;
    if (demand.waiting == 0 || (!reservation.urgent && !deserves_room(demand))) {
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

void Reservations::review_gangs(Alarm& alarm) {
  ShapeMask shapes = 0;
  for (const ShapePage& page : ledger_.shapes.pages()) shapes |= page.gangs & page.waiting;
  if (shapes == 0) return;
  std::vector<DemandId> gangs;
  std::ignore = ledger_.tree.first(shapes, [&](const Demand& demand) {
    if (demand.shape->gang && demand.reservations == 0 && ledger_.nodes.is_possible(*demand.shape)) {
      gangs.push_back(demand.id);
    }
    return false;
  });

  std::unordered_map<const Shape*, const Demand*> refused;
  for (const DemandId id : gangs) {
    Demand& gang = ledger_.tree.demands[id];
    if (gang.reservations > 0 || !is_overdue(gang, alarm)) continue;
    const Demand*& alike = refused[gang.shape];
    if (alike != nullptr && gang.waiting >= alike->waiting && !is_senior(gang, *alike)) continue;
    if (deserves_room(gang) && !reserve(gang, alarm)) alike = &gang;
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

  for (ShapeMask shapes = ledger_.nodes.possible_shapes(); ahead.size() < most_reservations;) {
    Demand* const demand = ledger_.tree.first(shapes, is_next);
    if (demand == nullptr) return;
    const Shape& shape = *demand->shape;
    ahead.push_back(&shape);
    const bool has_room_kept = std::ranges::any_of(
        reservations_, [&](const Reservation& reservation) { return reservation.demand->shape == &shape; });
    if (is_overdue(*demand, alarm) && !has_room_kept && deserves_room(*demand)) reserve(*demand, alarm);

    ShapeMask uncovered = 0;
    for (std::size_t page = 0; page < left.size(); ++page) {
      for (ShapeMask rest = left[page]; rest != 0; rest &= rest - 1) {
        const Shape& other = *ledger_.shapes.pages()[page].shapes[std::countr_zero(rest)];
        if (is_covered(shape, other)) left[page] &= ~other.mask();
      }
      uncovered |= left[page];
    }
    shapes &= uncovered;
  }
}

bool Reservations::deserves_room(const Demand& demand) const {
  const Shape& shape = *demand.shape;
  // Otherwise it would start, be preempted and start again, for as long as the others have work.
  if (shape.gang && demand.was_preempted && !fits_beside_guarantees(ledger_, demand)) return false;
  const auto could_use_the_room = [&](const Demand& other) {
    return !other.shape->gang && is_covered(*other.shape, shape) && ledger_.nodes.is_possible(*other.shape);
  };
  return ledger_.tree.first_above(*demand.job, ledger_.shapes.fitting(shape.request), could_use_the_room) ==
         nullptr;
}

bool Reservations::is_overdue(Demand& demand, Alarm& alarm) const {
  if (!demand.blocked_since) demand.blocked_since = ledger_.now;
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

void Reservations::add_urgent(Demand& demand, std::span<const Portion> portions) {
  if (demand.shape->gang) {
    cancel(demand);
    add(demand, {.portions = {portions.begin(), portions.end()}}, true);
    return;
  }
  for (const Portion portion : portions) add(demand, {.portions = {portion}}, true);
}

Reservation& Reservations::add(Demand& demand, const Forecast& forecast, bool urgent) {
  Reservation& reservation = reservations_.emplace_back(
      Reservation{.demand = &demand, .urgent = urgent, .patience = first_patience, .planned = ledger_.now});
  ++demand.reservations;
  if (demand.shape->gang) ++gangs_;
  take_nodes(reservation, forecast);
  return reservation;
}

void Reservations::take_nodes(Reservation& reservation, const Forecast& forecast) {
  for (const NodeId node : std::exchange(reservation.nodes, {})) ledger_.nodes.set_hold(node, nullptr);
  reservation.start = forecast.start;
  for (const auto [node, tasks] : forecast.portions) {
    cancel(node);
    reservation.nodes.push_back(node);
    ledger_.nodes.set_hold(node,
                           std::make_unique<Hold>(Hold{.reservation = &reservation,
                                                       .tasks = tasks,
                                                       .need = reservation.demand->shape->request * tasks,
                                                       .start = forecast.start,
                                                       .urgent = reservation.urgent}));
  }
}

void Reservations::drop(Reservation& reservation) {
  for (const NodeId node : reservation.nodes) ledger_.nodes.set_hold(node, nullptr);
  --reservation.demand->reservations;
  if (reservation.demand->shape->gang) --gangs_;
  reservations_.erase(
      std::ranges::find_if(reservations_, [&](const Reservation& other) { return &other == &reservation; }));
}

void Reservations::cancel(const Demand& demand) {
  for (auto next = reservations_.begin(); demand.reservations > 0;) {
    if (Reservation& reservation = *next++; reservation.demand == &demand) drop(reservation);
  }
}

void Reservations::cancel(NodeId node) {
  if (const auto& hold = ledger_.nodes[node].hold) drop(*hold->reservation);
}

}  // namespace shoal::placement
