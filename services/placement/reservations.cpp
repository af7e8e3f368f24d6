// Keeping room and handing it over. reservation_review.cpp decides for whom.
#include "placement/reservations.hpp"

#include "placement/lending.hpp"

namespace shoal::placement {

void Reservations::serve(Decisions& out) {
  // A gang may use room anywhere, but a single task waits for its own node.
  for (std::size_t index = 0; index < gangs_.size();) {
    if (Reservation& reservation = *gangs_[index]; serve_gang(reservation, out)) {
      drop(reservation);
    } else {
      ++index;
    }
  }
  if (ledger_.nodes.loosened.empty()) return;
  serving_.swap(ledger_.nodes.loosened);
  std::ranges::sort(serving_);
  serving_.erase(std::ranges::unique(serving_).begin(), serving_.end());
  for (const NodeId node : serving_) {
    const Hold* const hold = ledger_.nodes[node].hold.get();
    if (hold == nullptr || hold->reservation->demand->shape->gang) continue;
    if (Reservation& reservation = *hold->reservation; serve_task(reservation, out)) drop(reservation);
  }
  serving_.clear();
}

/// For a demand that a maximum holds back. Only tasks that are being stopped for it are worth waiting for.
bool Reservations::is_hopeless(const Reservation& reservation) const {
  return !reservation.urgent || !ledger_.nodes.any_stopping();
}

/// Returns true when the reservation is over, like `serve_task`.
bool Reservations::serve_gang(Reservation& reservation, Decisions& out) {
  Demand& demand = *reservation.demand;
  if (demand.waiting == 0 || demand.job->held) return true;
  if (FairTree::capping(demand) != nullptr) return is_hopeless(reservation);
  if (!placer_.start_gang(demand, reservation.nodes, out)) return false;
  demand.job->member->gang_served = ledger_.now;
  return true;
}

bool Reservations::serve_task(Reservation& reservation, Decisions& out) {
  Demand& demand = *reservation.demand;
  const Shape& shape = *demand.shape;
  const NodeId id = reservation.nodes[0];
  const Node& node = ledger_.nodes[id];
  std::uint32_t tasks = node.hold->tasks;
  ShapeSet alike;
  alike.add(shape.page, shape.mask());
  const auto is_alike = [&](const Demand& other) { return other.shape == &shape; };
  for (; tasks > 0 && times_fitting(shape.request, node.free, 1) > 0; --tasks) {
    if (demand.waiting == 0 || demand.job->held) return true;
    if (FairTree::capping(demand) != nullptr) {
      if (is_hopeless(reservation)) return true;
      ledger_.nodes.loosened.push_back(id);
      break;
    }
    // A reservation makes up for size alone, so among equal tasks the fair order still decides.
    Demand& served =
        reservation.urgent || demand.awaits_stint ? demand : *ledger_.tree.first(alike, is_alike);
    ledger_.grant(served, {id, 1}, out);
    // Its next task may reserve at once, but behind those that are waiting to.
    if (demand.waiting > 0) demand.blocked_since = ledger_.now - ledger_.config.reserve_after;
  }
  if (tasks > 0 && tasks < node.hold->tasks) take_nodes(reservation, {.portions = {{id, tasks}}});
  return tasks == 0;
}

bool Reservations::drop_outlived() {
  const std::size_t before = reservations_.size();
  for (auto next = reservations_.begin(); next != reservations_.end();) {
    if (Reservation& reservation = *next++; reservation.demand->waiting == 0) drop(reservation);
  }
  return reservations_.size() < before;
}

void Reservations::add_urgent(Demand& demand, std::span<const Portion> portions) {
  for (const Portion portion : portions) {
    const auto& hold = ledger_.nodes[portion.node].hold;
    Demand* const loser = hold ? hold->reservation->demand : nullptr;
    if (loser != nullptr && loser->queue != demand.queue) note_loss(ledger_, *loser, loser->awaits_stint);
  }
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
  if (demand.shape->gang) gangs_.push_back(&reservation);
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
  std::erase(gangs_, &reservation);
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
