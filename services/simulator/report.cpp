#include "simulator/report.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "base/units.hpp"
#include "resources/config.hpp"

namespace shoal::simulator {
namespace {

void summarise_waits(QueueReport& queue, std::span<const JobReport* const> jobs) {
  std::vector<Duration> waits;
  std::chrono::duration<double> total{};
  for (const JobReport* job : jobs) {
    if (job->start) total += waits.emplace_back(*job->start - job->submit);
  }
  if (waits.empty()) return;
  std::ranges::sort(waits);
  queue.mean_wait = std::chrono::round<Duration>(total / waits.size());
  queue.p95_wait = waits[divide_up(waits.size() * 95, 100) - 1];
  queue.max_wait = waits.back();
}

double fairness_between_users(std::span<const JobReport* const> jobs) {
  struct Times {
    double busy = 0;
    double elapsed = 0;
  };
  std::map<std::string_view, Times> users;
  for (const JobReport* job : jobs) {
    if (job->busy_seconds == 0) continue;
    Times& times = users[job->user];
    times.busy += job->busy_seconds;
    times.elapsed += job->elapsed_seconds;
  }
  double sum = 0;
  double squares = 0;
  for (const auto& [user, times] : users) {
    const double part = times.busy / times.elapsed;
    sum += part;
    squares += part * part;
  }
  return users.empty() ? 1 : std::min(1.0, sum * sum / (static_cast<double>(users.size()) * squares));
}

}  // namespace

void summarise(Report& report) {
  std::map<std::string_view, std::vector<const JobReport*>> jobs_below;
  for (const JobReport& job : report.jobs) {
    report.preemptions += job.preemptions;
    for (std::string_view path = job.queue; !path.empty(); path = parent_path(path)) {
      jobs_below[path].push_back(&job);
    }
  }
  report.utilisation.resize(report.types.size());
  for (QueueReport& queue : report.queues) {
    const auto& jobs = jobs_below[queue.path];
    queue.jobs = jobs.size();
    for (const JobReport* job : jobs) queue.preemptions += job->preemptions;
    summarise_waits(queue, jobs);
    queue.fairness = fairness_between_users(jobs);
    if (queue.depth > 0) continue;
    for (std::size_t type = 0; type < report.types.size(); ++type) {
      report.utilisation[type] += queue.utilisation[type];
    }
  }
}

}  // namespace shoal::simulator
