#include "executor/task_log.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace shoal::executor {
namespace {

constexpr std::uint64_t max_log_bytes = 8 * mib;
constexpr std::size_t tail_bytes = 1000;
constexpr int tail_lines = 8;

}  // namespace

void TaskLog::add(std::string_view text) {
  if (total_bytes_ <= max_log_bytes) {
    send(text.substr(0, max_log_bytes - total_bytes_));
    if (total_bytes_ + text.size() > max_log_bytes) {
      send(fmt::format("\nshoal: standard error past {} is dropped\n", format_size(max_log_bytes)));
    }
  }
  total_bytes_ += text.size();
  tail_ += text;
  if (tail_.size() > tail_bytes) tail_.erase(0, tail_.size() - tail_bytes);
}

std::string TaskLog::ending() const {
  std::string lines;
  std::string_view rest = tail_;
  rest = rest.substr(0, rest.find_last_not_of("\r\n") + 1);
  for (int i = 0; i < tail_lines && !rest.empty(); ++i) {
    const auto start = rest.rfind('\n') + 1;
    lines.insert(0, "\n  | " + printable(rest.substr(start)));
    rest = rest.substr(0, start == 0 ? 0 : start - 1);
  }
  return lines;
}

void TaskLog::send(std::string_view text) {
  link_.send(text.size() + stage_.size(), [&](msg::Message::Builder out) {
    auto log = out.initLog();
    log.setJob(raw(lease_.stage.job));
    log.setLease(raw(lease_.id));
    log.setStage(stage_);
    log.setTask(task_);
    log.setAttempt(lease_.attempt);
    log.setText(as_data(text));
  });
}

}  // namespace shoal::executor
