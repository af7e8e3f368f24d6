#include "cli/progress.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/units.hpp"
#include "blocks/fields.hpp"
#include "cli/job_status.hpp"
#include "cli/print.hpp"
#include "cli/table.hpp"
#include "cli/terminal.hpp"

namespace shoal::cli {
namespace {

using StageStatus = msg::JobStatus::Stage::Reader;

bool is_pipe(int fd) {
  struct stat facts{};
  return ::fstat(fd, &facts) == 0 && (S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode));
}

bool in_background() {
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

/// Where not all fit, only those that run.
std::vector<StageStatus> stages_to_show(msg::JobStatus::Reader status, std::size_t most) {
  std::vector<StageStatus> stages;
  for (const auto stage : status.getStages()) {
    if (!stage.getHousekeeping() || stage.getRunning() > 0) stages.push_back(stage);
  }
  if (stages.size() > most) std::erase_if(stages, [](StageStatus stage) { return stage.getRunning() == 0; });
  stages.resize(std::min(stages.size(), most));
  return stages;
}

}  // namespace

ProgressLines::ProgressLines() : enabled_(can_move_cursor(STDERR_FILENO)) {
  if (!enabled_) return;
  results_on_terminal_ = ::isatty(STDOUT_FILENO) == 1;
  results_in_pipe_ = is_pipe(STDOUT_FILENO);
}

void ProgressLines::draw(msg::JobStatus::Reader status) {
  if (!enabled_ || line_open_) return;
  if (in_background()) {
    drawn_lines_ = 0;  // The shell has written below them.
    return;
  }
  const auto stages = stages_to_show(status, terminal_size(STDERR_FILENO).rows - 1);
  Table table;
  for (const auto stage : stages) {
    table.add({std::string(view(stage.getName())), bar(stage.getDone(), stage.getTasks()), done_of_all(stage),
               stage.getRunning() > 0 ? fmt::format("{} running", stage.getRunning()) : "",
               stage.getOutputBytes() > 0 ? format_size(stage.getOutputBytes()) : ""});
  }
  print_message(fmt::format("{}{}{}{}", erasure(), stop_wrapping, table.text(), resume_wrapping));
  drawn_lines_ = stages.size();
}

void ProgressLines::print_results(std::span<const std::string_view> pieces) {
  if (results_on_terminal_ || results_in_pipe_) erase();
  // The program behind the pipe may write to this terminal at any moment from now on.
  if (results_in_pipe_) enabled_ = false;
  for (const auto piece : pieces) {
    if (results_on_terminal_ && !piece.empty()) line_open_ = !piece.ends_with('\n');
  }
  print(pieces);
}

void ProgressLines::print_log(std::string_view text) {
  if (text.empty()) return;
  erase();
  line_open_ = log_line_open_ = !text.ends_with('\n');
  print_message(text);
}

void ProgressLines::end_log_line() {
  if (log_line_open_) print_log("\n");
}

std::string ProgressLines::erasure() const {
  return drawn_lines_ == 0 ? "" : fmt::format("\r\033[{}A\033[J", drawn_lines_);
}

void ProgressLines::erase() {
  if (drawn_lines_ > 0 && !in_background()) print_message(erasure());
  drawn_lines_ = 0;
}

}  // namespace shoal::cli
