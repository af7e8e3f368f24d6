#pragma once

#include <filesystem>

#include "base/system.hpp"

namespace shoal::files {

/// Freeing a large file's blocks can take a fifth as long as writing them, and falls to whoever lets go of
/// the file last. The result holds the large files at or in `path`. If they are deleted before it is closed,
/// the kernel frees them in the background. It is only a hint, and holds nothing where that would not work.
[[nodiscard]] Fd release_in_background(const std::filesystem::path& path);

}  // namespace shoal::files
