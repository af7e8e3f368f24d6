#include "cli/answers.hpp"

#include <capnp/message.h>
#include <nlohmann/json.hpp>

#include "cli/json.hpp"
#include "protocol/plan_codec.hpp"

namespace shoal::cli {
namespace {

std::string dump_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json named_amounts_value(const NamedResources& resources) {
  capnp::MallocMessageBuilder message;
  auto amounts = message.initRoot<msg::Node>().initUsed(resources.size());
  protocol::encode(resources, amounts);
  return amounts_value(amounts);
}

}  // namespace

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
                {"used", named_amounts_value(totals.used)},
                {"capacity", named_amounts_value(totals.capacity)}}},
              {"queues", Json::array()},
              {"nodes", Json::array()},
              {"jobs", Json::array()}};
  for (const auto queue : overview.queues->getQueues()) object["queues"].push_back(queue_value(queue));
  for (const auto node : overview.nodes->getNodes()) object["nodes"].push_back(node_value(node));
  for (const auto job : overview.jobs->getJobs()) object["jobs"].push_back(Json::parse(status_json(job)));
  return dump(object);
}

std::string log_line_json(std::string_view stage, std::uint32_t task, std::uint32_t attempt,
                          std::string_view text) {
  return dump_line({{"stage", stage}, {"task", task}, {"attempt", attempt}, {"text", text}});
}

std::string output_line_json(std::string_view text) { return dump_line({{"text", text}}); }

std::string status_line_json(msg::JobStatus::Reader status) {
  return dump_line({{"status", Json::parse(status_json(status))}});
}

}  // namespace shoal::cli
