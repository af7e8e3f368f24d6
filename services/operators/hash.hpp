#pragma once

#include <cstdint>
#include <string_view>

namespace shoal::operators {

/// XXH3, whose values are fixed by its specification, and so are the same on every machine. Each use has its
/// own seed, so that the keys which one use brings together are spread out by the next.
std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed);
/// The same as with a seed of 0, and quicker.
std::uint64_t hash_of(std::string_view bytes);

/// Maps a hash evenly to a number below `count`.
inline std::uint32_t scale_hash(std::uint64_t hash, std::uint32_t count) {
  return static_cast<std::uint32_t>((hash >> 32) * count >> 32);
}

}  // namespace shoal::operators
