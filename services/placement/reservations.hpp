#pragma once

#include <list>

#include "placement/forecast.hpp"
#include "placement/placer.hpp"

namespace shoal::placement {

/// Room that is being gathered for a demand. A node belongs to one reservation at most.
struct Reservation {
  Demand* demand = nullptr;
  std::vector<NodeId> nodes;  ///< One, unless it is for a gang.
  std::optional<Time> start;
  bool urgent = false;  ///< Made by preemption.
  /// It looks for better nodes after this long, and then waits twice as long. So it leaves a task that never
  /// ends, and yet outlasts any that does.
  Duration patience{};
  Time planned;
};

/// Keeps room for gangs and large tasks, which smaller ones would otherwise overtake for ever.
class Reservations {
 public:
  Reservations(Ledger& ledger, Placer& placer) : ledger_(ledger), placer_(placer) {}

  /// Starts the demands whose room has been gathered.
  void serve(Decisions& out);
  /// Drops the reservations that are no longer deserved, moves those that are stuck, and makes new ones.
  void review(Alarm& alarm);

  /// Holds room that preemption is about to free, in place of any ordinary reservation on those nodes.
  void add_urgent(Demand& demand, std::span<const Portion> portions);

  void cancel(const Demand& demand);
  void cancel(NodeId node);

  [[nodiscard]] const std::list<Reservation>& all() const { return reservations_; }

 private:
  bool serve_task(Reservation& reservation, Decisions& out);
  Reservation& add(Demand& demand, const Forecast& forecast, bool urgent);
  void take_nodes(Reservation& reservation, const Forecast& forecast);
  void drop(Reservation& reservation);

  void review_existing(Alarm& alarm);
  void review_gangs(Alarm& alarm);
  void review_tasks(Alarm& alarm);
  [[nodiscard]] bool deserves_room(const Demand& demand) const;
  bool is_overdue(Demand& demand, Alarm& alarm) const;
  bool reserve(Demand& demand, Alarm& alarm);
  std::optional<Forecast> plan(const Demand& demand, Guessing guessing, bool displacing);

  Ledger& ledger_;
  Placer& placer_;
  std::list<Reservation> reservations_;
  std::size_t gangs_ = 0;
  NodeId cursor_{};
};

}  // namespace shoal::placement
