#include "cli/job_status.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/unix_time.hpp"
#include "blocks/frame.hpp"

namespace shoal::cli {

using JobState = msg::JobStatus::State;

std::string_view state_name(msg::JobStatus::Reader status) {
  switch (status.getState()) {
    case JobState::QUEUED:
      return "queued";
    case JobState::RUNNING:
      return "running";
    case JobState::SUCCEEDED:
      return "succeeded";
    case JobState::FAILED:
      return "failed";
    case JobState::CANCELLED:
      return "cancelled";
  }
  return "unknown";
}

bool has_ended(msg::JobStatus::Reader status) {
  return status.getState() != JobState::QUEUED && status.getState() != JobState::RUNNING;
}

Duration elapsed(msg::JobStatus::Reader status) {
  if (has_ended(status)) return Duration(status.getElapsedNanoseconds());
  return std::max(Duration::zero(), unix_now() - Duration(status.getSubmittedUnixNanoseconds()));
}

std::string done_of_all(msg::JobStatus::Stage::Reader stage) {
  if (stage.getTasks() == 0) return "0/?";
  return fmt::format("{}/{}", stage.getDone(), stage.getTasks());
}

std::optional<double> skew(msg::JobStatus::Stage::Reader stage) {
  if (stage.getDone() < 2 || stage.getMeanNanoseconds() == 0) return {};
  return static_cast<double>(stage.getSlowestNanoseconds()) / static_cast<double>(stage.getMeanNanoseconds());
}

void require_success(msg::JobStatus::Reader status) {
  if (status.getState() == JobState::SUCCEEDED) return;
  throw blocks::decode_failure(status.getFailure());
}

}  // namespace shoal::cli
