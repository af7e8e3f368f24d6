#pragma once

#include <map>
#include <set>

#include "placement/allocator.hpp"

namespace shoal::placement {

/// Whole units, and memory in GiB.
NamedResources units(Amount cpu, Amount memory_gib = 0, Amount gpu = 0);

/// A job with one stage.
struct Work {
  std::uint32_t tasks = 1;
  NamedResources each = units(1);
  std::string queue;
  std::string user = "ana";
  std::int32_t priority = 0;
  bool gang = false;
  std::optional<Duration> time_limit;
  Labels labels;
  bool preemptible = true;
  std::string name;
};

/// An allocator with a clock, and a record of what it has decided.
class Rig {
 public:
  explicit Rig(const ClusterConfig& config = {}) : allocator(config) {}

  /// Returns the last of them.
  NodeId add_nodes(int count, const NamedResources& capacity, const Labels& labels = {});
  DemandId submit(const Work& work);
  void cancel(DemandId demand);

  void round();
  /// Runs a round now, and every one that comes due.
  void wait(Duration time);
  /// Releases the demand's oldest slots.
  void finish(DemandId demand, std::uint32_t tasks = 1);
  /// Releases the slots that were preempted, and runs a round.
  void stop_preempted();

  [[nodiscard]] int running(DemandId demand) const;
  [[nodiscard]] std::set<NodeId> nodes_of(DemandId demand) const;
  [[nodiscard]] std::string explain(DemandId demand) const { return allocator.explain(jobs_.at(demand)); }

  Allocator allocator;
  Time now;
  std::vector<Grant> slots;  ///< The oldest first.
  std::set<SlotId> preempted;

 private:
  std::map<DemandId, JobHandle> jobs_;
};

}  // namespace shoal::placement
