#pragma once

#include <map>

#include "actors/archive.hpp"
#include "scheduler/scheduler.hpp"

namespace shoal::actors {

/// The part of the scheduler's actor that remembers which workers are to be drained, and who waits for that.
/// A round must follow each of its calls.
class DrainDesk {
 public:
  DrainDesk(const blocks::Arenas& arenas, scheduler::Scheduler& core, Archive& archive,
            const std::vector<std::string>& drained)
      : arenas_(arenas), core_(core), archive_(archive), drained_(drained.begin(), drained.end()) {}

  /// Throws an `invalid` error unless a worker of that name is connected or was lost.
  void require_known(const std::string& name) const;

  /// These two last through restarts of either daemon.
  void drain(const LinkPtr& client, const std::string& name);
  void undrain(const LinkPtr& client, const std::string& name);
  /// For a worker that asks for it itself, before it exits.
  void on_leaving(const LinkPtr& link, WorkerId worker);

  void on_joined(const scheduler::WorkerOffer& offer);
  void on_drained(WorkerId worker);
  void on_lost(WorkerId worker);

 private:
  void await(const LinkPtr& link, WorkerId worker);
  void answer(WorkerId worker, const Frame& frame);
  [[nodiscard]] Frame done() const;

  const blocks::Arenas& arenas_;
  scheduler::Scheduler& core_;
  Archive& archive_;
  std::set<std::string> drained_;
  std::set<WorkerId> leaving_;
  std::multimap<WorkerId, LinkPtr> waiting_;
};

}  // namespace shoal::actors
