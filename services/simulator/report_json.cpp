#include <nlohmann/json.hpp>

#include <cmath>

#include "simulator/report.hpp"

namespace shoal::simulator {
namespace {

using Json = nlohmann::ordered_json;

Json seconds_json(std::optional<Duration> time) { return time ? Json(to_seconds(*time)) : Json(); }

double to_millionths(double fraction) { return std::round(fraction * 1e6) / 1e6; }

Json utilisation_json(const Report& report, const std::vector<double>& parts) {
  Json object = Json::object();
  for (std::size_t type = 0; type < parts.size(); ++type)
    object[report.types[type]] = to_millionths(parts[type]);
  return object;
}

Json queue_json(const Report& report, const QueueReport& queue) {
  return {{"name", queue.path},
          {"jobs", queue.jobs},
          {"mean_wait_seconds", to_seconds(queue.mean_wait)},
          {"p95_wait_seconds", to_seconds(queue.p95_wait)},
          {"max_wait_seconds", to_seconds(queue.max_wait)},
          {"utilisation", utilisation_json(report, queue.utilisation)},
          {"under_guarantee_seconds", to_seconds(queue.under_guarantee)},
          {"fairness", to_millionths(queue.fairness)},
          {"preemptions", queue.preemptions}};
}

Json job_json(const JobReport& job) {
  Json object = Json::object();
  // Growing would copy the keys and values.
  object.get_ref<Json::object_t&>().reserve(8);
  object["name"] = job.name;
  object["queue"] = job.queue;
  object["user"] = job.user;
  object["submit_seconds"] = to_seconds(job.submit);
  object["start_seconds"] = seconds_json(job.start);
  object["finish_seconds"] = seconds_json(job.finish);
  object["preemptions"] = job.preemptions;
  if (job.timeouts > 0) object["timeouts"] = job.timeouts;
  if (!job.finish) object["stuck"] = job.stuck;
  return object;
}

}  // namespace

std::string report_json(const Report& report) {
  Json object{{"placements", report.placements},
              {"preemptions", report.preemptions},
              {"makespan_seconds", to_seconds(report.makespan)},
              {"utilisation", utilisation_json(report, report.utilisation)},
              {"queues", Json::array()},
              {"jobs", Json::array()}};
  for (const QueueReport& queue : report.queues) object["queues"].push_back(queue_json(report, queue));
  for (const JobReport& job : report.jobs) object["jobs"].push_back(job_json(job));
  return object.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace shoal::simulator
