#include "cli/json.hpp"

#include <nlohmann/json.hpp>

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
  return {{"name", view(stage.getName())},
          {"tasks", stage.getTasks()},
          {"done", stage.getDone()},
          {"running", stage.getRunning()},
          {"output_bytes", stage.getOutputBytes()},
          {"busy_seconds", seconds_of(stage.getBusyNanoseconds())},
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

std::string status_json(msg::JobStatus::Reader status) {
  Json object = job_value(status);
  object["sync_seconds"] = seconds_of(status.getSyncNanoseconds());
  object["stages"] = array_of(status.getStages(), stage_value);
  return dump(object);
}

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
