#include "cli/json.hpp"

#include <nlohmann/json.hpp>

#include <functional>

#include "blocks/fields.hpp"
#include "cli/job_status.hpp"
#include "cli/node_state.hpp"
#include "cli/overview.hpp"
#include "protocol/plan_codec.hpp"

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

std::string dump(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

/// Memory is in bytes.
Json amounts_value(const NamedResources& amounts) {
  Json object = Json::object();
  for (const auto& [name, amount] : amounts) {
    const Amount unit = name == "memory" ? 1 : whole_unit;
    object[name] = amount % unit == 0 ? Json(amount / unit) : Json(static_cast<double>(amount) / whole_unit);
  }
  return object;
}

Json amounts_value(capnp::List<msg::NamedAmount>::Reader amounts) {
  return amounts_value(protocol::decode_resources(amounts));
}

/// Without its stages.
Json job_value(msg::JobStatus::Reader job) {
  // Filled in place: a list has thousands, and an initialiser list makes an array of each member.
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(7);
  object["id"] = job.getId();
  object["name"] = view(job.getName());
  object["user"] = view(job.getUser());
  object["queue"] = view(job.getQueue());
  object["state"] = state_name(job);
  object["submitted_unix_seconds"] = seconds_of(job.getSubmittedUnixNanoseconds());
  object["elapsed_seconds"] = to_seconds(elapsed(job));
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

}  // namespace

std::string one_line(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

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

std::string job_id_json(std::uint64_t job) { return dump({{"id", job}}); }

std::string node_json(capnp::List<msg::Node>::Reader nodes, std::string_view name) {
  for (const auto node : nodes) {
    if (view(node.getName()) == name) return dump(node_value(node));
  }
  return dump({{"name", name}, {"state", "lost"}});
}

std::string user_json(std::string_view name, const std::optional<std::string>& access_file) {
  Json object{{"name", name}};
  if (access_file) object["access_file"] = *access_file;
  return dump(object);
}

std::string yarn_import_json(std::string_view toml, std::span<const std::string> notes) {
  return dump({{"toml", toml}, {"notes", notes}});
}

std::string query_explanation_json(std::string_view explanation) {
  return dump({{"explanation", explanation}});
}

std::string overview_json(const Overview& overview) {
  const Totals totals = overview.totals();
  Json object{{"totals",
               {{"workers_up", totals.workers_up},
                {"jobs", totals.jobs},
                {"running", totals.running},
                {"waiting", totals.waiting},
                {"used", amounts_value(totals.used)},
                {"capacity", amounts_value(totals.capacity)}}},
              {"queues", Json::array()},
              {"nodes", Json::array()},
              {"jobs", Json::array()}};
  for (const auto queue : overview.queues->getQueues()) object["queues"].push_back(queue_value(queue));
  for (const auto node : overview.nodes->getNodes()) object["nodes"].push_back(node_value(node));
  for (const auto job : overview.jobs->getJobs()) object["jobs"].push_back(status_value(job));
  return dump(object);
}

std::string log_line_json(std::string_view stage, std::uint32_t task, std::uint32_t attempt,
                          std::string_view text) {
  return one_line({{"stage", stage}, {"task", task}, {"attempt", attempt}, {"text", text}}) + '\n';
}

std::string output_line_json(std::string_view text) { return one_line({{"text", text}}) + '\n'; }

std::string status_line_json(msg::JobStatus::Reader status) {
  return one_line({{"status", status_value(status)}}) + '\n';
}

}  // namespace shoal::cli
