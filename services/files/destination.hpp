#pragma once

#include <filesystem>

#include "files/spec.hpp"

namespace shoal::files {

/// Where the output lies, as an absolute path without symbolic links. An output that is a link stays one, and
/// what it points to is written. Nothing needs to exist yet.
std::filesystem::path destination_of(const Output& output);

}  // namespace shoal::files
