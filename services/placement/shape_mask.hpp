#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace shoal::placement {

/// One bit for each of a page's shapes.
using ShapeMask = std::uint64_t;
inline constexpr std::uint32_t shapes_per_page = 56;
inline constexpr ShapeMask all_of_a_page = (ShapeMask{1} << shapes_per_page) - 1;
/// Further pages are taken for one of these, so a search may stop at a shape that it did not ask for.
inline constexpr std::size_t pages_told_apart = 64 - shapes_per_page;

/// One page's mask, with a top bit that says which page. The union of such masks sums up many shapes in one
/// word, where a set bit means "perhaps" and a clear one means "no".
constexpr ShapeMask on_page(ShapeMask mask, std::size_t page) {
  return mask | ShapeMask{1} << (shapes_per_page + page % pages_told_apart);
}

/// The shapes that a search asks for.
class ShapeSet {
 public:
  constexpr void add(std::size_t page, ShapeMask mask) {
    by_page_[page % pages_told_apart] |= mask;
    on_any_page_ |= mask;
    if (mask != 0) pages_ |= on_page(0, page);
  }

  [[nodiscard]] constexpr bool empty() const { return on_any_page_ == 0; }

  /// A summary that `may_meet` has a bit of each of these two.
  [[nodiscard]] constexpr ShapeMask on_any_page() const { return on_any_page_; }
  [[nodiscard]] constexpr ShapeMask pages() const { return pages_; }

  /// `summary` is a union of masks from `on_page`.
  [[nodiscard, gnu::always_inline]] constexpr bool may_meet(ShapeMask summary) const {
    for (ShapeMask pages = (summary & pages_) >> shapes_per_page; pages != 0; pages &= pages - 1) {
      if ((summary & by_page_[std::countr_zero(pages)]) != 0) return true;
    }
    return false;
  }

  friend constexpr ShapeSet operator&(const ShapeSet& a, const ShapeSet& b) {
    ShapeSet both;
    for (std::size_t page = 0; page < pages_told_apart; ++page) {
      both.add(page, a.by_page_[page] & b.by_page_[page]);
    }
    return both;
  }

 private:
  std::array<ShapeMask, pages_told_apart> by_page_{};
  ShapeMask on_any_page_ = 0;
  ShapeMask pages_ = 0;
};

}  // namespace shoal::placement
