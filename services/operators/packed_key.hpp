#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "operators/numeral.hpp"
#include "records/lanes.hpp"

namespace shoal::operators {

/// A short key in two words: its own bytes, zeros, and in the last byte its size plus one. All zeros is no
/// key.
struct PackedKey {
  static constexpr std::size_t min_long_bytes = 16;

  std::uint64_t low = 0;
  std::uint64_t high = 0;

  /// For the first `size` bytes of a padded text, at most `min_long_bytes`. Just that many give no key.
  static PackedKey of_short(std::string_view text, std::size_t size) {
    struct Shape {
      std::array<std::uint64_t, 2> masks;
      std::uint64_t size_byte;
      std::uint64_t unused;  ///< Makes the size a power of two.
    };
    static constexpr auto shapes = [] {
      std::array<Shape, min_long_bytes + 1> result{};
      for (std::size_t bytes = 0; bytes < min_long_bytes; ++bytes) {
        result[bytes] = {std::bit_cast<std::array<std::uint64_t, 2>>((Uint128{1} << 8 * bytes) - 1),
                         (bytes + 1) << 56};
      }
      return result;
    }();
    const Shape& shape = shapes[size];
    return {records::load<std::uint64_t>(text) & shape.masks[0],
            (records::load<std::uint64_t>(text.data() + 8) & shape.masks[1]) | shape.size_byte};
  }

  [[nodiscard]] bool empty() const { return high == 0; }

  [[nodiscard]] std::string_view text() const {
    return {reinterpret_cast<const char*>(this), (high >> 56) - 1};
  }

  /// Its high bits are the good ones. `seed` is odd.
  [[nodiscard]] std::uint64_t hash(std::uint64_t seed) const {
    const std::uint64_t mixed = low * 0x9E37'79B9'7F4A'7C15 + high * 0xC2B2'AE3D'27D4'EB4F;
    return (mixed ^ mixed >> 32) * seed;
  }

  bool operator==(const PackedKey&) const = default;
};

}  // namespace shoal::operators
