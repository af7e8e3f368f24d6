#pragma once

#include <cstddef>

namespace shoal::placement {

inline constexpr std::size_t cache_line_bytes = 64;

/// Starts to load the first bytes of an object. A large cluster's state does not fit in the processor's
/// cache, and loads that overlap cost a fraction of those that follow one another.
inline void prefetch(const void* object, std::size_t bytes) {
#pragma GCC unroll 4
  for (std::size_t offset = 0; offset < bytes; offset += cache_line_bytes) {
    __builtin_prefetch(static_cast<const char*>(object) + offset);
  }
  // Otherwise GCC takes a function that only prefetches for one with no effect, and drops the calls.
  asm volatile("");
}

/// As `prefetch`, for many objects in a row: a processor may drop prefetches when it has too many under way.
inline void touch(const void* object, std::size_t bytes) {
#pragma GCC unroll 4
  for (std::size_t offset = 0; offset < bytes; offset += cache_line_bytes) {
    [[maybe_unused]] const char byte = static_cast<const volatile char*>(object)[offset];
  }
}

}  // namespace shoal::placement
