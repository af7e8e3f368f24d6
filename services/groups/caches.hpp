#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "base/units.hpp"

/// Processors made of several dies have a cache on each. Writing a line that another die has read then costs
/// several times more than passing it through memory, so large messages between dies keep out of the caches.
namespace shoal::groups {

/// About what the largest cache of a die holds.
inline constexpr std::uint64_t cache_bytes = 32 * mib;

/// Finds out whether another rank runs on another die. It measures, since ranks move, and since a virtual
/// machine does not know.
class Distance {
 public:
  /// Times the reading of a line that the other rank has just written.
  void sample(const std::atomic<std::uint32_t>& line);

  [[nodiscard]] bool far() const { return votes_ > max_votes / 2; }

 private:
  static constexpr int max_votes = 5;
  int votes_ = 1;  ///< So that one slow reading decides nothing.
};

/// Copies straight to memory.
void copy_past_caches(std::span<const char> from, char* to);

/// Drops the lines from every cache.
void evict(std::span<const char> bytes);

}  // namespace shoal::groups
