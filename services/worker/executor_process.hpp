#pragma once

#include <sys/types.h>

#include <string>

#include "base/system.hpp"

namespace shoal::worker {

/// A running `<this program> executor`, in a session of its own.
class ExecutorProcess {
 public:
  /// The executor gets `socket`, `pool` and `scratch_folder`. `account` may be empty.
  ExecutorProcess(const std::string& account, int socket, int pool, int scratch_folder);

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Readable once the process has exited.
  [[nodiscard]] int exit_signal() const { return exit_signal_.get(); }

  /// SIGTERM, after which it ends its own children; or SIGKILL for them all.
  void signal(bool force);

  /// Reaps it, and kills whatever it could not end itself. Returns such as `exited with status 1`.
  std::string reap(bool had_work);

 private:
  pid_t pid_ = 0;
  Fd exit_signal_;
};

}  // namespace shoal::worker
