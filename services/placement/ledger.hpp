#pragma once

#include "placement/fair_tree.hpp"
#include "placement/nodes.hpp"

namespace shoal::placement {

/// Some of a demand's tasks, on one node.
struct Portion {
  NodeId node{};
  std::uint32_t tasks = 0;
};

/// The state that the policies share. Slots come and go through it, so that nodes and accounts agree.
struct Ledger {
  ClusterConfig config;
  TypeTable types;
  ShapeTable shapes;
  FairTree tree{shapes};
  Nodes nodes{shapes};
  Time now;  ///< The latest that the allocator was told.
  std::uint64_t grants = 0;
  std::uint64_t preemptions = 0;
  /// A demand with a reservation has had its last task placed.
  bool reservation_outlived = false;

  SlotId occupy(Demand& demand, NodeId node) {
    tree.charge(demand);
    return nodes.occupy(node, demand, now);
  }

  void grant(Demand& demand, Portion portion, Decisions& out) {
    if (demand.awaits_stint) start_stint(demand);
    tree.set_waiting(demand, demand.waiting - portion.tasks);
    grants += portion.tasks;
    if (demand.waiting == 0 && demand.reservations > 0) reservation_outlived = true;
    for (std::uint32_t task = 0; task < portion.tasks; ++task) {
      out.grants.push_back({occupy(demand, portion.node), demand.id, portion.node});
    }
  }

  /// It takes effect in `settle_releases`, which is several times faster for many at once.
  void release(SlotId slot) {
    prefetch(&nodes.slots[slot], sizeof(Slot));
    released_.push_back(slot);
  }
  void settle_releases();

 private:
  void start_stint(Demand& demand) const;
  void prefetch_releases(std::span<const Slot* const> slots) const;

  std::vector<SlotId> released_;
};

/// The earliest of the times at which a policy wants to look again.
class Alarm {
 public:
  void set(Time time) { time_ = std::min(time_, time); }
  [[nodiscard]] Time time() const { return time_; }

 private:
  Time time_ = Time::max();
};

}  // namespace shoal::placement
