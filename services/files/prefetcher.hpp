#pragma once

#include <cstdint>

#include "files/file_list.hpp"

namespace shoal::files {

/// Has the disk fetch many small files at once, where a reader would wait for each in turn. It does nothing
/// while files are found in memory.
class Prefetcher {
 public:
  /// For the files with these indexes. `list` outlives it.
  Prefetcher(const FileList& list, Range indexes) : list_(list), indexes_(indexes) {}

  /// Call it before reading each, in order.
  void reach(std::uint64_t index);

 private:
  const FileList& list_;
  Range indexes_;
  long disk_blocks_ = 0;  ///< That this thread had read, at the last look.
};

}  // namespace shoal::files
