#pragma once

#include <nlohmann/json_fwd.hpp>
#include <schema/client.capnp.h>

#include <string>
#include <string_view>

/// What `--json` prints. Each text ends in LF.
namespace shoal::cli {

using Json = nlohmann::ordered_json;

std::string dump(const Json& value);

/// Memory is in bytes.
Json amounts_value(capnp::List<msg::NamedAmount>::Reader amounts);
/// Without its stages.
Json job_value(msg::JobStatus::Reader job);
Json status_value(msg::JobStatus::Reader status);
Json node_value(msg::Node::Reader node);
Json queue_value(msg::Queue::Reader queue);

std::string status_json(msg::JobStatus::Reader status);
std::string jobs_json(capnp::List<msg::JobStatus>::Reader jobs);
std::string nodes_json(capnp::List<msg::Node>::Reader nodes);
std::string users_json(capnp::List<msg::User>::Reader users);
std::string queues_json(capnp::List<msg::Queue>::Reader queues);
std::string explanation_json(std::uint64_t job, std::string_view explanation);

}  // namespace shoal::cli
