#pragma once

#include <cstddef>
#include <cstdint>

namespace shoal::placement {

/// One bit for each of a page's shapes. A mask that covers several pages is their union, and its top bits say
/// which pages those are. There a set bit means "perhaps", and a clear one still means "no".
using ShapeMask = std::uint64_t;
inline constexpr std::uint32_t shapes_per_page = 56;
inline constexpr ShapeMask all_of_a_page = (ShapeMask{1} << shapes_per_page) - 1;

/// One page's mask, ready to be joined with those of others.
constexpr ShapeMask on_page(ShapeMask mask, std::size_t page) {
  return mask == 0 ? 0 : mask | ShapeMask{1} << (shapes_per_page + page % (64 - shapes_per_page));
}

/// For masks that cover several pages.
constexpr bool may_share_a_shape(ShapeMask a, ShapeMask b) {
  return (a & b & all_of_a_page) != 0 && (a & b) > all_of_a_page;
}

}  // namespace shoal::placement
