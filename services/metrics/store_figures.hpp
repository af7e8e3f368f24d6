#pragma once

#include <cstdint>

#include "base/histogram.hpp"

namespace shoal::metrics {

struct StoreFigures {
  /// From handing a group of changes over to hearing that it is on disk.
  Histogram commits;
  std::uint64_t changes_stored = 0;
  /// Changes that are not yet on disk.
  std::uint64_t backlog = 0;
  std::uint64_t size_bytes = 0;
};

}  // namespace shoal::metrics
