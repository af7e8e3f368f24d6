#pragma once

#include <cstdint>

/// Compiles a function twice, and lets the loader choose by the processor.
#ifdef __x86_64__
#define SHOAL_WIDE_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define SHOAL_WIDE_VECTORS
#endif

namespace shoal::placement {

using Signed4 = std::int64_t __attribute__((vector_size(32)));
using Unsigned4 = std::uint64_t __attribute__((vector_size(32), may_alias, aligned(8)));

}  // namespace shoal::placement
