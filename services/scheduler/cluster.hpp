#pragma once

#include <set>
#include <unordered_map>

#include "placement/allocator.hpp"
#include "scheduler/sizing.hpp"

namespace shoal::scheduler {

struct Worker {
  WorkerOffer offer;
  placement::NodeId node{};
};

/// What all jobs share: the workers, their slots, and the numbering of leases.
class Cluster {
 public:
  Cluster(const ClusterConfig& config, Epoch epoch);

  /// Throws an `invalid` error if its name is taken or its resources cannot be entered.
  void add(const WorkerOffer& offer, Time now);
  void remove(WorkerId worker);

  /// Null unless it is up.
  [[nodiscard]] const Worker* find(WorkerId worker) const;
  [[nodiscard]] const Worker& at(placement::NodeId node) const { return workers_.at(by_node_.at(node)); }
  /// The latest workers to be lost that have not come back, by name.
  [[nodiscard]] const std::map<std::string, WorkerOffer>& lost() const { return lost_; }
  [[nodiscard]] ClusterSize size() const;

  /// The most whole cores that a task in the queue could have at once on one worker; at least 1.
  [[nodiscard]] std::uint32_t free_cores(std::string_view queue) const;

  /// How many such tasks the queue's maximum has room for.
  [[nodiscard]] std::uint32_t most_in_queue(std::string_view queue, const NamedResources& each) const;

  LeaseId next_lease() { return LeaseId{++last_lease_}; }

  placement::Allocator allocator;
  std::unordered_map<placement::DemandId, StageId> demand_owners;
  std::unordered_map<placement::SlotId, std::pair<JobId, LeaseId>> slot_owners;

 private:
  void count(const WorkerOffer& offer, Amount sign);

  std::unordered_map<WorkerId, Worker> workers_;
  std::unordered_map<placement::NodeId, WorkerId> by_node_;
  std::unordered_map<std::string, WorkerId> by_name_;
  std::map<std::string, WorkerOffer> lost_;
  std::multiset<Amount> worker_cpus_;
  Amount cpu_ = 0;
  Amount memory_ = 0;
  std::uint64_t last_lease_;
};

}  // namespace shoal::scheduler
