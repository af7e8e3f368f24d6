#pragma once

#include <schema/client.capnp.h>

#include <span>
#include <string>
#include <string_view>

namespace shoal::cli {

/// A line for each stage at the foot of the terminal. Results and messages go through here, so that the lines
/// make way for them.
class ProgressLines {
 public:
  ProgressLines();
  ~ProgressLines() { erase(); }
  ProgressLines(const ProgressLines&) = delete;
  ProgressLines& operator=(const ProgressLines&) = delete;

  /// False unless standard error is a terminal that can show them.
  [[nodiscard]] bool enabled() const { return enabled_; }

  void draw(msg::JobStatus::Reader status);
  void erase();

  void print_results(std::span<const std::string_view> pieces);
  void print_log(std::string_view text);
  /// Ends a line that a task's log left open, so that a message can follow.
  void end_log_line();

 private:
  [[nodiscard]] std::string erasure() const;

  bool enabled_ = false;
  bool results_on_terminal_ = false;
  bool results_in_pipe_ = false;
  std::size_t drawn_lines_ = 0;
  /// The last text on the terminal did not end its line, which drawing would spoil.
  bool line_open_ = false;
  bool log_line_open_ = false;
};

}  // namespace shoal::cli
