#pragma once

#include <cstddef>

#include "base/units.hpp"

namespace shoal::actors {

/// What all the links of one certificate may hold at a listener, so that no caller can crowd the others out.
/// Each link keeps a reference to it.
struct Quota {
  static constexpr std::size_t max_links = 4096;
  /// Frames that have partly arrived, and those that wait to be read by the caller.
  static constexpr std::size_t max_bytes = gib;
  /// On one link.
  static constexpr int max_unanswered = 256;

  std::size_t bytes = 0;
};

}  // namespace shoal::actors
