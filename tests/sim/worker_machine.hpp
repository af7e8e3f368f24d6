#pragma once

#include "actors/worker_actor.hpp"
#include "sim/scheduler_machine.hpp"

namespace shoal::sim {

class Executor;
class WorkerMachine;

/// The ranks of one attempt of a gang. None finishes before all have done their part.
struct Rendezvous {
  std::uint64_t whim = 0;
  std::uint32_t arrived = 0;
  std::uint32_t finished = 0;
  bool broken = false;
};

/// What all workers of a run share.
struct Site {
  World& world;
  Weather weather;
  Audits& audits;
  SchedulerMachine& scheduler;
  std::map<WorkerId, std::unique_ptr<WorkerMachine>> workers;
  /// By their secrets.
  std::map<std::string, Rendezvous> gangs;
  std::uint64_t last_whim = 0;
};

/// One run of the real worker's actor, with make-believe executors and blocks.
class WorkerMachine {
 public:
  WorkerMachine(Site& site, WorkerId id, std::string name, std::uint32_t cores);
  ~WorkerMachine();

  [[nodiscard]] Site& site() const { return site_; }
  [[nodiscard]] Process& process() const { return process_; }

  void kill();
  /// Other workers do not reach it meanwhile.
  void cut_off_from_peers(Duration time) {
    unreachable_until_ = std::max(unreachable_until_, process_.now() + time);
  }
  void crash_an_executor();
  /// As on SIGTERM.
  void drain(Action done) const { actor_->send(actors::WorkerActor::Drain{std::move(done)}); }

  /// Null if it does not have them.
  [[nodiscard]] const std::vector<Block>* find(StageId stage, blocks::OutputName name) const;
  /// Waits for a while if the holder cannot be reached. Calls back with whether it was.
  void reach(WorkerId holder, const std::function<void(bool)>& done, int tries = 40);

  /// Checks that its executors use no more than it has.
  void require_room() const;
  [[nodiscard]] bool holds_anything() const;

 private:
  class Host;

  void join();
  void keep(actors::KeeperActor::Message& request);
  void serve(const actors::Received& fetch);
  void take_over(const actors::FeederActor::TakeOver& request);

  Site& site_;
  Process& process_;
  Amount cpu_;
  std::optional<actors::Address<actors::WorkerActor::Message>> actor_;
  std::map<worker::ExecutorId, std::unique_ptr<Executor>> executors_;
  std::map<std::pair<StageId, blocks::OutputName>, std::vector<Block>> outputs_;
  Time unreachable_until_;
};

}  // namespace shoal::sim
