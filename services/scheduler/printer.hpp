#pragma once

#include "scheduler/job_graph.hpp"

namespace shoal::scheduler {

/// Pulls a job's standard output from the workers: stage by stage and in task order, one request at a time.
class Printer {
 public:
  /// If `once`, workers drop what they have sent.
  Printer(JobId job, const job::Plan& plan, bool once);

  /// The next request, if finished tasks' blocks are next in turn and the reader has room for them.
  std::optional<Pull> pull(JobGraph& graph);
  /// Returns true if the answer's blocks are to be printed. No more are pulled until `resume`.
  bool on_pulled(const Pulled& answer, JobGraph& graph);
  void resume() { reader_has_room_ = true; }
  void on_worker_lost(WorkerId worker, JobGraph& graph);

  /// True if nothing is on its way or next in turn. Ask after `pull`.
  [[nodiscard]] bool idle() const { return idle_; }
  [[nodiscard]] bool finished() const { return position_ == stages_.size(); }

 private:
  void fail_if_cut_short(JobGraph& graph) const;

  JobId job_;
  bool once_;
  std::vector<StageIndex> stages_;
  std::size_t position_ = 0;
  TaskIndex next_task_ = 0;
  /// Of the output that starts at `next_task_`.
  std::uint32_t printed_blocks_ = 0;
  /// The last request, which is open while `asking_`.
  Pull asked_;
  std::vector<TaskIndex> asked_ends_;
  bool asking_ = false;
  bool reader_has_room_ = true;
  bool idle_ = true;
};

}  // namespace shoal::scheduler
