#include "rig.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/units.hpp"

namespace shoal::placement {

NamedResources units(Amount cpu, Amount memory_gib, Amount gpu) {
  NamedResources named{{"cpu", cpu * whole_unit}, {"memory", memory_gib * gib}, {"gpu", gpu * whole_unit}};
  std::erase_if(named, [](const auto& entry) { return entry.second == 0; });
  return named;
}

NodeId Rig::add_nodes(int count, const NamedResources& capacity, const Labels& labels) {
  NodeId node{};
  while (count-- > 0) node = allocator.add_node("worker", capacity, labels, now);
  return node;
}

DemandId Rig::submit(const Work& work) {
  const JobHandle job = allocator.add_job({work.queue, work.user, work.priority, work.name}, now);
  const DemandId demand = allocator.add_demand(
      job, {"main", work.each, work.labels, work.gang, work.time_limit, work.preemptible});
  allocator.set_waiting(demand, work.tasks);
  jobs_[demand] = job;
  return demand;
}

void Rig::cancel(DemandId demand) {
  finish(demand, running(demand));
  allocator.remove_job(jobs_.at(demand));
}

void Rig::round() {
  Decisions decisions;
  allocator.run_round(now, decisions);
  slots.insert(slots.end(), decisions.grants.begin(), decisions.grants.end());
  for (const Preemption& preemption : decisions.preemptions) preempted.insert(preemption.slot);
}

void Rig::wait(Duration time) {
  const Time end = now + time;
  for (round(); now < end; round()) now = std::min(end, allocator.next_wakeup().value_or(end));
}

void Rig::finish(DemandId demand, std::uint32_t tasks) {
  for (; tasks > 0; --tasks) {
    const auto oldest = std::ranges::find(slots, demand, &Grant::demand);
    if (oldest == slots.end()) throw std::logic_error("the demand has no slot");
    allocator.release(oldest->slot);
    preempted.erase(oldest->slot);
    slots.erase(oldest);
  }
}

void Rig::stop_preempted() {
  for (const SlotId slot : preempted) allocator.release(slot);
  std::erase_if(slots, [&](const Grant& grant) { return preempted.contains(grant.slot); });
  preempted.clear();
  round();
}

int Rig::running(DemandId demand) const {
  return static_cast<int>(std::ranges::count(slots, demand, &Grant::demand));
}

std::set<NodeId> Rig::nodes_of(DemandId demand) const {
  std::set<NodeId> nodes;
  for (const Grant& grant : slots) {
    if (grant.demand == demand) nodes.insert(grant.node);
  }
  return nodes;
}

}  // namespace shoal::placement
