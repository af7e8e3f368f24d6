#pragma once

#include <functional>
#include <memory>

#include "executor/stage_runner.hpp"
#include "shoal/operator.hpp"

namespace shoal::executor {

/// A task found that its query was planned on a wrong guess about the data.
class Replan : public Error {
 public:
  Replan(const std::string& message, std::string what_it_learnt)
      : Error(Fault::failed, message), lesson(std::move(what_it_learnt)) {}

  std::string lesson;
};

/// The source of a chain that has a query. SQL is a later layer, which implements this.
class QuerySource {
 public:
  virtual ~QuerySource() = default;

  virtual void begin_lease(const Lease& lease, msg::Slot::Reader slot) = 0;
  /// Gives rows as text to `sink`, and typed ones to `partitions`. Fills in its part of `result`.
  virtual void feed(TaskIndex task, Sink& sink, Partitions* partitions, TaskResult& result) = 0;
  virtual void end_lease() = 0;
};

/// `warm` is the maker's own. The executor keeps it until it runs a command or an operator.
using MakeQuerySource = std::function<std::unique_ptr<QuerySource>(msg::Stage::Reader stage, WorkerLink& link,
                                                                   std::shared_ptr<void>& warm)>;

inline bool has_query(msg::Stage::Reader stage) {
  return stage.getWork().isChain() && stage.getWork().getChain().hasQuery();
}

/// The planning of a query that is sure to run in several tasks. Idle executors get its stage too, so that
/// they load DuckDB meanwhile.
inline bool plans_for_several(msg::Stage::Reader stage) {
  if (!has_query(stage)) return false;
  const auto query = stage.getWork().getChain().getQuery();
  return query.getStep() == 0 && query.getTasks() > 1;
}

/// DuckDB spills into named files. They go in this folder within the scratch folder, which the worker removes
/// if the executor dies.
std::string spill_folder_name(msg::Stage::Reader stage, LeaseId lease);

}  // namespace shoal::executor
