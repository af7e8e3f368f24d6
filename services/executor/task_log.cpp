#include "executor/task_log.hpp"

#include <fmt/core.h>

#include "base/transcript.hpp"

namespace shoal::executor {
namespace {

constexpr std::uint64_t max_log_bytes = 8 * mib;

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
  if (tail_.size() > quoted_errors_bytes) tail_.erase(0, tail_.size() - quoted_errors_bytes);
}

std::string TaskLog::ending() const { return quote_errors(tail_); }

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
