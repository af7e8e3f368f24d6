#pragma once

#include "sim/worker_machine.hpp"

namespace shoal::sim {

/// Does what `shoal run`, or `shoal submit` and `shoal wait`, do with one job.
class JobClient {
 public:
  JobClient(Site& site, const std::string& folder);

  void cancel();
  [[nodiscard]] bool finished() const { return !process_.alive(); }

 private:
  void dial();
  void on_connected();
  void on(const Frame& frame);

  Site& site_;
  Process& process_;
  Audit& audit_;
  LinkPtr link_;
  std::optional<std::uint64_t> job_;
  Frame announced_;
  Frame delivered_;
};

/// Asks for the worker to be drained until it is, and then switches it off.
void drain_by_command(Site& site, WorkerMachine& worker);

}  // namespace shoal::sim
