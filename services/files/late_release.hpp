#pragma once

#include <filesystem>

#include "base/system.hpp"

namespace shoal::files {

/// Freeing a large file's blocks can take a fifth as long as writing them, and falls to whoever lets go of
/// the file last. This holds the large files at or in a path. If they are deleted while it lives, the kernel
/// then frees them in the background. It is only a hint, and holds nothing where that would not work.
class LateRelease {
 public:
  explicit LateRelease(const std::filesystem::path& path);

 private:
  /// Closed last: the kernel looks for cycles only when some socket is released, which `holder_` is not.
  Fd sender_;
  Fd holder_;
};

}  // namespace shoal::files
