#pragma once

#include <deque>

#include "scheduler/job_graph.hpp"

namespace shoal::scheduler {

/// Pulls a job's standard output from the workers: stage by stage and in task order, one request at a time.
class Printer {
 public:
  /// An `attached` job's output goes to a client, which confirms each part. Only then do workers drop it.
  Printer(JobId job, const job::Plan& plan, bool attached);

  /// The next request, if finished tasks' blocks are next in turn and the reader has room for them.
  std::optional<Pull> pull(JobGraph& graph);
  /// Returns true if the answer's blocks are to be printed. No more are pulled until `resume`.
  bool on_pulled(const Pulled& answer, JobGraph& graph, Commands& out);
  void resume() { reader_has_room_ = true; }
  void on_delivered(Commands& out);
  void on_worker_lost(WorkerId worker, JobGraph& graph);

  /// After a restart, the client may have got more than the journal says.
  void await_client(JobGraph& graph);
  void resume_at(PrintPosition position, JobGraph& graph);
  [[nodiscard]] PrintPosition position() const {
    return {position_, next_task_, printed_blocks_, printed_lease_};
  }
  /// True while something is asked of the worker, or the client has yet to confirm what came from it.
  [[nodiscard]] bool depends_on(WorkerId worker) const;

  [[nodiscard]] bool attached() const { return attached_; }
  /// True if nothing is on its way or next in turn. Ask after `pull`.
  [[nodiscard]] bool idle() const { return idle_ && undelivered_.empty(); }
  [[nodiscard]] bool finished() const { return position_ == stages_.size() && undelivered_.empty(); }

 private:
  void fail_if_cut_short(JobGraph& graph) const;

  JobId job_;
  bool attached_;
  std::vector<StageIndex> stages_;
  std::uint32_t position_ = 0;
  TaskIndex next_task_ = 0;
  /// From `next_task_` on, in the output of `printed_lease_`.
  std::uint32_t printed_blocks_ = 0;
  LeaseId printed_lease_{};
  /// For each answer that the client has yet to confirm: the outputs that it finished, and how far it came.
  std::deque<std::pair<Release, PrintPosition>> undelivered_;
  /// The last request, which is open while `asking_`.
  Pull asked_;
  std::vector<TaskIndex> asked_ends_;
  bool asking_ = false;
  bool reader_has_room_ = true;
  bool idle_ = true;
};

}  // namespace shoal::scheduler
