#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/system.hpp"

namespace shoal::test {

using Words = std::vector<std::string>;

/// Polls until the condition holds. It throws only after so long that something must be stuck.
void until(std::string_view what, const std::function<bool()>& condition);

struct Outcome {
  int status = 0;  ///< As a shell gives it: 128 and the number for a signal.
  std::string out;
  std::string err;
};

struct Setup {
  std::string input;
  /// `NAME=VALUE`, on top of the test's own environment, which loses its `SHOAL_*`.
  Words variables;
  /// Where these streams go, instead of being kept.
  std::optional<int> out_fd;
  std::optional<int> err_fd;
  /// What stands before the arguments.
  Words program = {SHOAL_PROGRAM};
};

/// One run of the shoal program. If it is still running at the end, it is killed with its descendants.
class Process {
 public:
  explicit Process(Words arguments, const Setup& setup = {});
  ~Process() { kill_with_descendants(); }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  [[nodiscard]] pid_t pid() const { return pid_; }
  bool has_exited();
  Outcome wait();

  void signal(int number);
  void kill_with_descendants();

  /// What it has written so far.
  [[nodiscard]] std::string out() const;
  [[nodiscard]] std::string err() const;

 private:
  Fd out_;
  Fd err_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

}  // namespace shoal::test
