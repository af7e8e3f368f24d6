#pragma once

#include <list>

#include "placement/forecast.hpp"
#include "placement/placer.hpp"

namespace shoal::placement {

inline constexpr Duration first_patience = std::chrono::minutes(1);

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

/// Keeps room for gangs and large tasks, which smaller ones would otherwise overtake for ever: on nodes, and
/// below the maximums of queues.
class Reservations {
 public:
  Reservations(Ledger& ledger, Placer& placer) : ledger_(ledger), placer_(placer) {}

  /// Starts the demands whose room has been gathered.
  void serve(Decisions& out);
  /// Drops the reservations whose tasks have all found room elsewhere. Returns true if there were any.
  bool drop_outlived();
  /// Drops the reservations that are no longer deserved, moves those that are stuck, and makes new ones.
  void review(Alarm& alarm);

  /// Holds room that preemption is about to free, in place of any ordinary reservation on those nodes.
  void add_urgent(Demand& demand, std::span<const Portion> portions);

  void cancel(const Demand& demand);
  void cancel(NodeId node);

  [[nodiscard]] const std::list<Reservation>& all() const { return reservations_; }

 private:
  [[nodiscard]] bool is_hopeless(const Reservation& reservation) const;
  bool serve_gang(Reservation& reservation, Decisions& out);
  bool serve_task(Reservation& reservation, Decisions& out);
  Reservation& add(Demand& demand, const Forecast& forecast, bool urgent);
  void take_nodes(Reservation& reservation, const Forecast& forecast);
  void drop(Reservation& reservation);

  void review_existing(Alarm& alarm);
  void review_maximums(Alarm& alarm);
  void review_maximum(Queue& queue, Alarm& alarm);
  [[nodiscard]] std::vector<Demand*> gangs_in_line(const Queue& queue, Maximums maximums) const;
  void review_gangs(Alarm& alarm);
  void review_tasks(Alarm& alarm);
  void review_stints();
  [[nodiscard]] bool deserves_room(const Demand& demand) const;
  bool is_overdue(Demand& demand, Alarm& alarm) const;
  bool reserve(Demand& demand, Alarm& alarm);
  std::optional<Forecast> plan(const Demand& demand, Guessing guessing, bool displacing);

  Ledger& ledger_;
  Placer& placer_;
  std::list<Reservation> reservations_;
  std::vector<Reservation*> gangs_;
  std::vector<NodeId> serving_;
  NodeId cursor_{};
};

}  // namespace shoal::placement
