#pragma once

#include <string>

#include "base/units.hpp"
#include "job/toml.hpp"
#include "resources/config.hpp"

namespace shoal::job {

inline constexpr std::size_t max_cluster_config_bytes = 4 * mib;
inline constexpr std::size_t max_queues = 10'000;

/// Reads and checks a cluster.toml. Throws an `invalid` error that names the file, the line and the remedy.
ClusterConfig read_cluster_config(const std::string& path);
ClusterConfig cluster_config_from(const TomlValue& file);

/// Reads a table such as `{ cpu = 0.5, memory = "2GiB" }`.
NamedResources read_amounts(const TomlValue& table);

/// True for a name such as `research` or `research.vision`.
bool is_queue_path(std::string_view path);
inline constexpr std::string_view queue_path_rule =
    "with no control characters, and at most 32 levels and 200 bytes in its path";

}  // namespace shoal::job
