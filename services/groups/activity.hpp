#pragma once

#include <cstdint>

#include "base/time.hpp"

namespace shoal::groups {

/// What a rank has done in all its groups.
struct Activity {
  std::uint64_t collectives = 0;
  std::uint64_t messages = 0;  ///< Sent, those within collectives too.
  std::uint64_t shared_bytes = 0;
  std::uint64_t network_bytes = 0;
  /// Leaves out the first few polls of each wait, which read no clock.
  Duration waited{};

  void operator+=(const Activity& other) {
    collectives += other.collectives;
    messages += other.messages;
    shared_bytes += other.shared_bytes;
    network_bytes += other.network_bytes;
    waited += other.waited;
  }
};

}  // namespace shoal::groups
