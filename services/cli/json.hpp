#pragma once

#include <nlohmann/json_fwd.hpp>
#include <schema/client.capnp.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

/// What `--json` prints. Each text ends in LF.
namespace shoal::cli {

using Json = nlohmann::ordered_json;

struct Overview;

/// With no LF.
std::string one_line(const Json& value);
Json status_value(msg::JobStatus::Reader status);

std::string status_json(msg::JobStatus::Reader status);
std::string jobs_json(capnp::List<msg::JobStatus>::Reader jobs);
std::string nodes_json(capnp::List<msg::Node>::Reader nodes);
std::string users_json(capnp::List<msg::User>::Reader users);
std::string queues_json(capnp::List<msg::Queue>::Reader queues);
std::string explanation_json(std::uint64_t job, std::string_view explanation);
std::string job_id_json(std::uint64_t job);
/// The worker of that name as `nodes` gives it. One that the scheduler does not list is lost.
std::string node_json(capnp::List<msg::Node>::Reader nodes, std::string_view name);
std::string user_json(std::string_view name, const std::optional<std::string>& access_file = {});
std::string yarn_import_json(std::string_view toml, std::span<const std::string> notes);
std::string query_explanation_json(std::string_view explanation);
std::string overview_json(const Overview& overview);

// These are one line each.
std::string log_line_json(std::string_view stage, std::uint32_t task, std::uint32_t attempt,
                          std::string_view text);
std::string output_line_json(std::string_view text);
std::string status_line_json(msg::JobStatus::Reader status);

}  // namespace shoal::cli
