#pragma once

#include <array>
#include <vector>

#include "placement/dense_memory.hpp"
#include "placement/shape_mask.hpp"

namespace shoal::placement {

/// A mask for each node, below a tree of their unions: it finds a node with a given bit in logarithmic time.
class MaskTree {
 public:
  static constexpr std::uint32_t none = ~std::uint32_t{};

  /// Makes room for the positions below `size`. New ones are empty.
  void grow(std::uint32_t size);

  void set(std::uint32_t position, ShapeMask mask);
  [[nodiscard]] ShapeMask at(std::uint32_t position) const {
    return levels_[0][position / fanout].masks[position % fanout];
  }
  [[nodiscard]] ShapeMask all() const { return all_; }

  /// The first position at or after `from` whose mask has the bit; or `none`.
  [[nodiscard]] std::uint32_t next(unsigned bit, std::uint32_t from) const;

 private:
  static constexpr std::uint32_t fanout = 8;

  /// One cache line.
  struct alignas(64) Group {
    std::array<ShapeMask, fanout> masks{};

    [[nodiscard]] ShapeMask all_but(std::uint32_t position) const;
    /// One bit for each of the masks that has the bit.
    [[nodiscard]] unsigned having(unsigned bit) const;
  };

  std::vector<DenseVector<Group>> levels_{{Group{}}};  ///< From the leaves up to a single group.
  ShapeMask all_ = 0;
};

}  // namespace shoal::placement
