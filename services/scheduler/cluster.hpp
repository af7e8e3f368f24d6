#pragma once

#include <set>
#include <unordered_map>

#include "placement/allocator.hpp"
#include "scheduler/sizing.hpp"

namespace shoal::scheduler {

struct Worker {
  enum class State { up, draining, drained };

  WorkerOffer offer;
  placement::NodeId node{};
  State state = State::up;

  /// An empty account is the worker's own.
  [[nodiscard]] bool can_run_as(std::string_view account) const {
    return account.empty() || offer.account.empty() || offer.account == account;
  }
};

/// What all jobs share: the workers, their slots, and the numbering of leases.
class Cluster {
 public:
  Cluster(const ClusterConfig& config, Epoch epoch);

  /// Throws an `invalid` error if its name is taken or its resources cannot be entered.
  void add(const WorkerOffer& offer, Time now);
  void remove(WorkerId worker);

  /// One that is drained stays so until it is up again.
  void set_state(WorkerId worker, Worker::State state);
  [[nodiscard]] const std::set<WorkerId>& draining() const { return draining_; }
  /// The next worker in turn that may be given an account's blocks; or null.
  const Worker* next_heir(std::string_view account);

  /// Adds the label that keeps an account's tasks to the workers that can run them. It changes when the first
  /// worker of that account joins.
  void restrict_to_account(Labels& labels, const std::string& account) const;
  [[nodiscard]] bool has_had_worker_of(const std::string& account) const {
    return own_accounts_.contains(account);
  }
  [[nodiscard]] bool any_can_run_as(std::string_view account) const;

  /// Null unless it is connected.
  [[nodiscard]] const Worker* find(WorkerId worker) const;
  [[nodiscard]] const Worker* find(const std::string& name) const;
  [[nodiscard]] const Worker& at(placement::NodeId node) const { return workers_.at(by_node_.at(node)); }
  /// The latest workers to be lost that have not come back, by name.
  [[nodiscard]] const std::map<std::string, WorkerOffer>& lost() const { return lost_; }
  [[nodiscard]] ClusterSize size() const;
  [[nodiscard]] std::size_t worker_count() const { return workers_.size(); }

  /// The most whole cores that a task in the queue could have at once on one worker; at least 1.
  [[nodiscard]] std::uint32_t free_cores(std::string_view queue) const;

  /// How many such tasks the queue's maximum has room for.
  [[nodiscard]] std::uint32_t most_in_queue(std::string_view queue, const NamedResources& each) const;

  LeaseId next_lease() { return LeaseId{++last_lease_}; }

  Time latest_round;
  placement::Allocator allocator;
  std::unordered_map<placement::DemandId, StageId> demand_owners;
  std::unordered_map<placement::SlotId, std::pair<JobId, LeaseId>> slot_owners;

 private:
  void count(const WorkerOffer& offer, Amount sign);

  std::map<WorkerId, Worker> workers_;
  std::set<WorkerId> draining_;
  std::set<std::string> own_accounts_;
  WorkerId last_heir_{};
  std::unordered_map<placement::NodeId, WorkerId> by_node_;
  std::unordered_map<std::string, WorkerId> by_name_;
  std::map<std::string, WorkerOffer> lost_;
  std::multiset<Amount> worker_cpus_;
  Amount cpu_ = 0;
  Amount memory_ = 0;
  std::uint64_t last_lease_;
};

}  // namespace shoal::scheduler
