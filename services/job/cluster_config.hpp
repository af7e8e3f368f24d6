#pragma once

#include <string>

#include "job/toml.hpp"
#include "resources/config.hpp"

namespace shoal::job {

/// Reads and checks a cluster.toml. Throws an `invalid` error that names the file, the line and the remedy.
ClusterConfig read_cluster_config(const std::string& path);
ClusterConfig cluster_config_from(const TomlValue& file);

/// Reads a table such as `{ cpu = 0.5, memory = "2GiB" }`.
NamedResources read_amounts(const TomlValue& table);

/// True for a name such as `research` or `research.vision`.
bool is_queue_path(std::string_view path);

}  // namespace shoal::job
