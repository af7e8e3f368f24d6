#pragma once

#include <string>

#include "executor/worker_link.hpp"

namespace shoal::executor {

/// One command's standard error: sent on as it comes, up to a limit, with the end kept for a failure's
/// message.
class TaskLog {
 public:
  /// The arguments must outlive it.
  TaskLog(WorkerLink& link, const Lease& lease, capnp::Text::Reader stage, TaskIndex task)
      : link_(link), lease_(lease), stage_(stage), task_(task) {}

  void add(std::string_view text);

  /// The last few lines, as `quote_errors` gives them.
  [[nodiscard]] std::string ending() const;

 private:
  void send(std::string_view text);

  WorkerLink& link_;
  const Lease& lease_;
  capnp::Text::Reader stage_;
  TaskIndex task_;
  std::uint64_t total_bytes_ = 0;
  std::string tail_;
};

}  // namespace shoal::executor
