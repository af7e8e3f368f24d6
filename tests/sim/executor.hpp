#pragma once

#include "sim/worker_machine.hpp"

namespace shoal::sim {

/// Speaks an executor's protocol. Its tasks take time, read what their stage's message names, and give
/// results that the job's audit can trace.
class Executor {
 public:
  Executor(WorkerMachine& machine, Action on_exit);

  /// Returns the worker's end of its link.
  LinkPtr connect(actors::LinkOwner worker);

  /// As on SIGTERM.
  void terminate();
  void crash();
  void exit();

  /// What its lease takes of the machine.
  [[nodiscard]] Amount cpu() const { return cpu_; }

 private:
  /// What has been done since the last report.
  struct Unreported {
    std::vector<Block> blocks;
    std::uint64_t checksum = 0;
    std::optional<std::uint64_t> refinement;
  };

  [[nodiscard]] msg::Stage::Reader stage() const { return stage_->getStage(); }
  [[nodiscard]] const job::Stage& plan() const { return audit_->workload().plan.stages[lease_.stage.index]; }
  [[nodiscard]] const Habits& habits() const { return audit_->workload().habits[lease_.stage.index]; }
  /// The action is dropped if the executor has been told to go.
  void after(Duration delay, Action action);

  void on(const Frame& frame);
  void begin_lease(const Lease& lease);
  void begin_task();
  /// Goes on from one output of one of the stage's sources.
  void read(unsigned source, unsigned output);
  void work();
  void await_ranks();
  void finish_task();
  void report(Ending ending, std::string_view failure = {}, WorkerId lost_holder = {});
  void fill_refinement(std::uint64_t value, msg::Report::Builder out) const;
  void end_lease();

  WorkerMachine& machine_;
  World& world_;
  Action on_exit_;
  LinkPtr link_;
  Frame stage_;
  Audit* audit_ = nullptr;
  Rendezvous* gang_ = nullptr;
  Amount cpu_ = 0;
  /// From the first task that is not reported.
  Lease lease_;
  TaskIndex task_ = 0;
  Time since_;
  std::vector<Block> read_;
  std::vector<std::uint64_t> inputs_;
  Unreported unreported_;
  bool leaving_ = false;
};

}  // namespace shoal::sim
