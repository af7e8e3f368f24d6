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

  SlotId occupy(Demand& demand, NodeId node) {
    tree.charge(demand);
    return nodes.occupy(node, demand, now);
  }

  void grant(Demand& demand, Portion portion, Decisions& out) {
    tree.set_waiting(demand, demand.waiting - portion.tasks);
    grants += portion.tasks;
    for (std::uint32_t task = 0; task < portion.tasks; ++task) {
      out.grants.push_back({occupy(demand, portion.node), demand.id, portion.node});
    }
  }

  void release(SlotId slot) {
    Demand& demand = *nodes.slots[slot].demand;
    nodes.vacate(slot);
    tree.refund(demand);
  }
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
