#pragma once

#include <string>

#include "resources/config.hpp"

namespace shoal::job {

/// Reads and checks a cluster.toml. Throws an `invalid` error that names the file, the line and the remedy.
ClusterConfig read_cluster_config(const std::string& path);

}  // namespace shoal::job
