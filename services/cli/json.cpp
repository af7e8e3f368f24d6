#include "cli/json.hpp"

#include <nlohmann/json.hpp>

#include <functional>

#include "blocks/fields.hpp"
#include "cli/job_status.hpp"
#include "cli/node_state.hpp"
#include "resources/named.hpp"

namespace shoal::cli {
namespace {

template <class List, class Convert>
Json array_of(List list, Convert convert) {
  Json array = Json::array();
  for (const auto element : list) array.push_back(convert(element));
  return array;
}

double seconds_of(std::int64_t nanoseconds) { return to_seconds(Duration(nanoseconds)); }

Json stage_value(msg::JobStatus::Stage::Reader stage) {
  const auto started = stage.getStartedUnixNanoseconds();
  const auto ratio = skew(stage);
  const bool timed = stage.getSlowestNanoseconds() != 0;
  return {{"name", view(stage.getName())},
          {"index", stage.getIndex()},
          {"inputs", array_of(stage.getInputs(), std::identity())},
          {"tasks", stage.getTasks()},
          {"done", stage.getDone()},
          {"running", stage.getRunning()},
          {"retries", stage.getRetries()},
          {"input_bytes", stage.getInputBytes()},
          {"output_bytes", stage.getOutputBytes()},
          {"spilled_bytes", stage.getSpilledBytes()},
          {"peak_memory_bytes", stage.getPeakMemoryBytes()},
          {"started_unix_seconds", started == 0 ? Json() : Json(seconds_of(started))},
          {"elapsed_seconds", seconds_of(stage.getElapsedNanoseconds())},
          {"busy_seconds", seconds_of(stage.getBusyNanoseconds())},
          {"mean_task_seconds", timed ? Json(seconds_of(stage.getMeanNanoseconds())) : Json()},
          {"slowest_task_seconds", timed ? Json(seconds_of(stage.getSlowestNanoseconds())) : Json()},
          {"slowest_task", timed ? Json(stage.getSlowestTask()) : Json()},
          {"skew", ratio ? Json(*ratio) : Json()},
          {"housekeeping", stage.getHousekeeping()}};
}

}  // namespace

std::string dump(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json amounts_value(capnp::List<msg::NamedAmount>::Reader amounts) {
  Json object = Json::object();
  for (const auto entry : amounts) {
    const std::string name = entry.getName();
    const Amount unit = name == "memory" ? 1 : whole_unit;
    const Amount amount = entry.getAmount();
    object[name] = amount % unit == 0 ? Json(amount / unit) : Json(static_cast<double>(amount) / whole_unit);
  }
  return object;
}

Json job_value(msg::JobStatus::Reader job) {
  Json object{{"id", job.getId()},
              {"name", view(job.getName())},
              {"user", view(job.getUser())},
              {"queue", view(job.getQueue())},
              {"state", state_name(job)},
              {"submitted_unix_seconds", seconds_of(job.getSubmittedUnixNanoseconds())},
              {"elapsed_seconds", to_seconds(elapsed(job))}};
  if (const auto reason = view(job.getWaiting()); !reason.empty()) object["waiting"] = reason;
  if (const auto error = view(job.getFailure().getMessage()); !error.empty()) object["error"] = error;
  return object;
}

Json node_value(msg::Node::Reader node) {
  Json labels = Json::object();
  for (const auto label : node.getLabels()) labels[label.getName().cStr()] = view(label.getValue());
  return {{"name", view(node.getName())},
          {"state", state_name(node)},
          {"running", node.getLeases()},
          {"used", amounts_value(node.getUsed())},
          {"capacity", amounts_value(node.getCapacity())},
          {"labels", labels}};
}

Json queue_value(msg::Queue::Reader queue) {
  return {{"name", view(queue.getPath())},
          {"jobs", queue.getJobs()},
          {"running", queue.getRunningSlots()},
          {"waiting", queue.getWaitingTasks()},
          {"used", amounts_value(queue.getUsed())},
          {"guarantee", amounts_value(queue.getGuarantee())},
          {"headroom", amounts_value(queue.getHeadroom())},
          {"max", amounts_value(queue.getMax())}};
}

Json status_value(msg::JobStatus::Reader status) {
  Json object = job_value(status);
  object["sync_seconds"] = seconds_of(status.getSyncNanoseconds());
  object["stages"] = array_of(status.getStages(), stage_value);
  return object;
}

std::string status_json(msg::JobStatus::Reader status) { return dump(status_value(status)); }

std::string jobs_json(capnp::List<msg::JobStatus>::Reader jobs) { return dump(array_of(jobs, job_value)); }

std::string nodes_json(capnp::List<msg::Node>::Reader nodes) { return dump(array_of(nodes, node_value)); }

std::string users_json(capnp::List<msg::User>::Reader users) {
  return dump(array_of(users, [](msg::User::Reader user) {
    return Json{{"name", view(user.getName())}, {"unix_user", view(user.getAccount())}};
  }));
}

std::string queues_json(capnp::List<msg::Queue>::Reader queues) {
  return dump(array_of(queues, queue_value));
}

std::string explanation_json(std::uint64_t job, std::string_view explanation) {
  return dump({{"id", job}, {"explanation", explanation}});
}

}  // namespace shoal::cli
