#include "placement/mask_tree.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <bit>

#include "base/units.hpp"

namespace shoal::placement {

inline ShapeMask MaskTree::Group::all_but(std::uint32_t position) const {
  ShapeMask result = 0;
#pragma GCC unroll 8
  for (std::uint32_t other = 1; other < fanout; ++other) result |= masks[position ^ other];
  return result;
}

inline unsigned MaskTree::Group::having(unsigned bit) const {
  unsigned result = 0;
#ifdef __SSE2__
  const __m128i to_sign = _mm_cvtsi32_si128(static_cast<int>(63 - bit));
#pragma GCC unroll 4
  for (unsigned i = 0; i < fanout; i += 2) {
    const __m128i pair = _mm_load_si128(reinterpret_cast<const __m128i*>(&masks[i]));
    result |= static_cast<unsigned>(_mm_movemask_pd(_mm_castsi128_pd(_mm_sll_epi64(pair, to_sign)))) << i;
  }
#else
  for (unsigned i = 0; i < fanout; ++i) result |= static_cast<unsigned>(masks[i] >> bit & 1) << i;
#endif
  return result;
}

void MaskTree::grow(std::uint32_t size) {
  std::size_t groups = divide_up(size, fanout);
  for (std::size_t level = 0; groups > levels_[level].size(); ++level) {
    levels_[level].resize(groups);
    if (level + 1 == levels_.size()) levels_.push_back({Group{{all_}}});
    groups = divide_up(groups, fanout);
  }
}

void MaskTree::set(std::uint32_t position, ShapeMask mask) {
  if ((at(position) & ~mask) == 0) {
    // No bit goes, so no union needs its other parts.
    for (auto& level : levels_) {
      level[position / fanout].masks[position % fanout] |= mask;
      position /= fanout;
    }
    all_ |= mask;
    return;
  }
  for (auto& level : levels_) {
    Group& group = level[position / fanout];
    ShapeMask& stored = group.masks[position % fanout];
    if (stored == mask) return;
    stored = mask;
    mask |= group.all_but(position % fanout);
    position /= fanout;
  }
  all_ = mask;
}

std::uint32_t MaskTree::next(unsigned bit, std::uint32_t from) const {
  std::uint32_t position = from;
  for (std::size_t level = 0; level < levels_.size() && position / fanout < levels_[level].size(); ++level) {
    const unsigned later = levels_[level][position / fanout].having(bit) >> position % fanout;
    if (later != 0) {
      position += std::countr_zero(later);
      while (level-- > 0)
        position = position * fanout + std::countr_zero(levels_[level][position].having(bit));
      return position;
    }
    position = position / fanout + 1;
  }
  return none;
}

}  // namespace shoal::placement
