#pragma once

#include <cstdint>

namespace shoal::placement {

/// One bit for each of a page's shapes. A mask that covers several pages is their union, so with more than 64
/// shapes a set bit means "perhaps", and a clear one still means "no".
using ShapeMask = std::uint64_t;
inline constexpr std::uint32_t shapes_per_page = 64;

}  // namespace shoal::placement
