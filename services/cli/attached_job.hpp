#pragma once

#include <exception>

#include "cli/client.hpp"
#include "cli/progress.hpp"
#include "cli/result_printer.hpp"

namespace shoal::cli {

/// Follows a job that was submitted with `attach`: prints its results, logs and progress, and cancels it on
/// an interrupt or when its results cannot be written.
class AttachedJob {
 public:
  /// `interrupt_fd` is that of `defer_first_interrupt`. Only on a real cluster can a job wait for a worker.
  AttachedJob(Client& client, std::uint64_t id, int interrupt_fd, bool may_wait_for_workers,
              ResultFilter filter);

  /// Returns the frame of its final status, also across restarts of the scheduler. If no task has started
  /// soon, `check_meanwhile` is called once, and may throw.
  blocks::Frame follow(std::function<void()> check_meanwhile = {});

  /// Throws what the command is to fail with, if anything.
  void conclude(msg::JobStatus::Reader final_status);

 private:
  blocks::Frame follow_link();
  void reattach();
  void cancel();
  void ask_status();
  void on_status(msg::JobStatus::Reader status);
  void on_results(const blocks::Attachment& results);
  void plan_next_question();

  Client& client_;
  std::uint64_t id_;
  int interrupt_fd_;
  bool awaits_reason_;  ///< Why it waits is still to be told.
  Time started_ = std::chrono::steady_clock::now();
  ResultFilter filter_;                    ///< May be empty.
  std::function<void()> check_meanwhile_;  ///< Likewise.
  ProgressLines progress_;
  std::optional<Time> next_question_;
  /// The `printed` of the last results that have come, and that of the next.
  blocks::Frame delivered_;
  blocks::Frame announced_;
  bool cancelled_ = false;
  std::exception_ptr write_error_;
};

}  // namespace shoal::cli
