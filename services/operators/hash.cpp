#include "operators/hash.hpp"

// Compiled in, which spares the start of every process one more shared library.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace shoal::operators {

std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

[[gnu::flatten]] std::uint64_t hash_of(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace shoal::operators
