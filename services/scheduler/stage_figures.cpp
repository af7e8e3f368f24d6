#include "scheduler/stage_figures.hpp"

#include <algorithm>

namespace shoal::scheduler {

void StageFigures::add(const Report& report) {
  const auto& measures = report.measures;
  const auto done = report.done_end - report.lease.tasks.first;
  count_runs(report.lease.attempt, done + (report.cut_short() ? 1 : 0));
  if (const auto start = report.started_unix(); start > Duration::zero()) {
    started_unix = started_unix == Duration::zero() ? start : std::min(started_unix, start);
    ended_unix = std::max(ended_unix, measures.ended_unix);
  }
  block_bytes_read += measures.block_bytes_read;
  spilled_bytes += measures.spilled_bytes;
  peak_memory_bytes = std::max(peak_memory_bytes, measures.peak_memory_bytes);
  if (done != 0 && measures.slowest > slowest) {
    slowest = measures.slowest;
    slowest_task = measures.slowest_task;
  }
  if (report.cut_short()) return;
  timed_tasks_ += done;
  timed_seconds_ += to_seconds(report.busy);
}

void StageFigures::add(const OpenLease& open) {
  count_runs(open.lease.attempt, open.lease.tasks.empty() ? 0 : 1);
  open_since = std::min(open.since, open_since.value_or(open.since));
}

void StageFigures::count_runs(std::uint32_t attempt, std::uint32_t runs) {
  first_attempt_ = std::min(first_attempt_, attempt);
  if (attempt > first_attempt_) retries += runs;
}

Duration StageFigures::mean() const {
  // A lease's time includes a little that belongs to none of its tasks.
  if (timed_tasks_ == 0 || timed_seconds_ / timed_tasks_ >= to_seconds(slowest)) return slowest;
  return std::chrono::round<Duration>(std::chrono::duration<double>(timed_seconds_ / timed_tasks_));
}

}  // namespace shoal::scheduler
