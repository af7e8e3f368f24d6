#pragma once

#include <map>
#include <set>

#include "base/lease.hpp"
#include "sim/workload.hpp"

namespace shoal::sim {

/// What a task has given, and what that came of.
struct Result {
  StageIndex stage = 0;
  TaskIndex task = 0;
  std::uint32_t tasks = 0;
  std::uint32_t partitions = 0;
  /// What makes this run differ from others on the same input; or 0. The ranks of a gang share theirs.
  std::uint64_t whim = 0;
  std::vector<std::uint64_t> inputs;
};

struct Block {
  /// A hash of its result.
  std::uint64_t value = 0;
  TaskIndex task = 0;
  std::uint32_t number = 0;
};

/// What may go wrong in one run, which decides what its jobs can count on.
enum class Weather {
  drains,    ///< Workers are drained, and then switched off.
  restarts,  ///< The scheduler is killed, too.
  storm,     ///< Anything.
};

/// Watches one job from outside the cluster, and throws as soon as a guarantee is broken.
class Audit {
 public:
  Audit(Workload workload, Weather weather) : workload_(std::move(workload)), weather_(weather) {}

  [[nodiscard]] const Workload& workload() const { return workload_; }
  [[nodiscard]] const Result& result(std::uint64_t value) const { return results_.at(value); }

  void on_task_started(StageIndex stage, TaskIndex task);
  /// Returns its value.
  std::uint64_t on_task_finished(Result result);
  /// For a gang, only once all ranks of an attempt are through.
  void on_work_done(StageIndex stage, TaskRange tasks);
  /// Checks that these are all the blocks of these tasks.
  void on_read(StageIndex stage, TaskRange tasks, const std::vector<Block>& blocks) const;
  /// The job may now end with a message that holds these words.
  void excuse(std::string words) { excuses_.insert(std::move(words)); }

  // The job's files.
  void stage_file(LeaseId lease, std::uint64_t value) { staged_[{lease, result(value).task}] = value; }
  /// Returns false if the files have been discarded.
  bool commit(capnp::List<msg::Stage::Source>::Reader writers);
  void discard() { staged_.clear(); }

  void on_printed(std::string_view blocks);
  void on_ended(msg::JobStatus::Reader status);
  [[nodiscard]] bool ended() const { return state_.has_value(); }
  [[nodiscard]] bool succeeded() const { return state_ == msg::JobStatus::State::SUCCEEDED; }

 private:
  using Task = std::pair<StageIndex, TaskIndex>;

  /// Checks that the result, and all that it came of, agree with whatever users have seen before.
  void expose(std::uint64_t value);
  [[nodiscard]] std::optional<StageIndex> next_to_print() const;

  Workload workload_;
  Weather weather_;
  std::map<std::uint64_t, Result> results_;
  std::set<Task> started_;
  std::set<Task> done_;
  std::set<std::string> excuses_;
  std::map<std::pair<LeaseId, TaskIndex>, std::uint64_t> staged_;
  bool published_ = false;
  std::map<Task, std::uint64_t> exposed_;
  /// By stage: its width and, for a gang, its whim.
  std::map<StageIndex, std::pair<std::uint32_t, std::uint64_t>> exposed_shapes_;
  std::optional<StageIndex> printing_;
  /// The rest of that stage's blocks, without their values.
  std::deque<Block> unprinted_;
  std::optional<msg::JobStatus::State> state_;
};

/// By the names of the jobs' folders, which stand for jobs even if their ids are not known.
using Audits = std::map<std::string, Audit, std::less<>>;

}  // namespace shoal::sim
