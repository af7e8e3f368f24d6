#pragma once

#include <cstdint>
#include <vector>

#include "base/system.hpp"

namespace shoal::executor {

/// Makes operators' scratch files, and learns how large they grew. An operator closes its file and tells
/// nobody, so each is held open here until that is noticed: at the next `open` or `take_closed_bytes`.
class ScratchFiles {
 public:
  /// The caller closes it.
  int open();
  /// The size of the files that have been closed since the last call.
  std::uint64_t take_closed_bytes();

 private:
  struct File {
    Fd held;
    int given = -1;
  };

  void drop_closed();

  std::vector<File> files_;
  std::uint64_t closed_bytes_ = 0;
};

}  // namespace shoal::executor
