#pragma once

#include "actors/scheduler_actor.hpp"
#include "sim/audit.hpp"

namespace shoal::sim {

/// The real scheduler's actor, over a disk that keeps only what was synced when the process is killed.
class SchedulerMachine {
 public:
  SchedulerMachine(World& world, ClusterConfig config, Audits& audits)
      : world_(world), config_(std::move(config)), audits_(audits) {}

  void start();
  [[nodiscard]] Process& process() const { return *process_; }

  /// Tries until the scheduler is there, and then gives `connected` the link.
  void dial(Process& caller, const wire::Identity& identity, const actors::LinkOwner& owner,
            const std::function<void(LinkPtr)>& connected);

  [[nodiscard]] bool has_unfinished_jobs() const { return !unfinished_.empty(); }
  /// Checks, a step later, that no slot is taken and no task waits.
  void require_idle();

 private:
  /// Of one start of the scheduler, to tell which reports it must not accept.
  struct Leases {
    std::map<std::pair<StageId, TaskIndex>, LeaseId> latest;
    /// By their bytes: whether reports were stale when they first came.
    std::map<std::string, bool> stale;
  };

  void serve(actors::StoreActor::Message& request);
  void store(const store::Change& change);
  void on_sent(const Frame& frame);
  void on_received(const Frame& frame);

  World& world_;
  ClusterConfig config_;
  Audits& audits_;
  Process* process_ = nullptr;
  std::optional<actors::Address<actors::SchedulerActor::Message>> actor_;
  Leases leases_;

  // The disk.
  bool slow_disk_ = world_.one_in(3);
  std::uint32_t epoch_ = 0;
  std::map<JobId, Audit*> jobs_;
  std::map<JobId, store::UnfinishedJob> unfinished_;
  std::map<JobId, store::Bytes> statuses_;
  std::map<WorkerId, std::string> workers_;
  std::set<std::string> drained_;
};

}  // namespace shoal::sim
