#pragma once

#include <span>
#include <string>
#include <vector>

namespace shoal::simulator {

struct YarnImport {
  std::string toml;                ///< A valid cluster.toml.
  std::vector<std::string> notes;  ///< What has no equivalent, each led by its file and line.
};

/// Converts capacity-scheduler.xml, fair-scheduler.xml and resource-profiles.json, which it tells apart by
/// their content. Throws an `invalid` error with the file and the line.
YarnImport import_yarn(std::span<const std::string> paths);

}  // namespace shoal::simulator
