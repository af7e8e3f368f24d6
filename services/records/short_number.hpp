#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "records/lanes.hpp"

namespace shoal::records {

/// The number whose digits are the low halves of a word's bytes. Each step joins neighbours.
inline std::uint64_t eight_digits(std::uint64_t word) {
  word = (word & 0x0F0F0F0F0F0F0F0F) * (10 << 8 | 1) >> 8;
  word = (word & 0x00FF00FF00FF00FF) * (100 << 16 | 1) >> 16;
  return (word & 0x0000FFFF0000FFFF) * (std::uint64_t{10'000} << 32 | 1) >> 32;
}

/// The usual kind of decimal, read several times faster than the rest: no spaces, `+` or exponent, and few
/// enough digits for one word.
struct ShortNumber {
  static constexpr std::size_t max_digits = 19;

  bool negative = false;
  std::uint64_t units = 0;  ///< All of the digits, as if there were no point.
  std::size_t digits = 0;   ///< As written, with any leading zeros.
  std::size_t fraction_digits = 0;
  std::string_view rest;

  /// Reads the number at the start of the padded text. See `valid` for whether there was one of this kind;
  /// copying it into an `optional` would take longer than reading it.
  explicit ShortNumber(std::string_view text) : negative(text.starts_with('-')), rest(text) {
    rest.remove_prefix(static_cast<std::size_t>(negative));
    take_digits();
    if (!rest.starts_with('.')) return;
    rest.remove_prefix(1);
    const std::size_t whole_digits = digits;
    take_digits();
    fraction_digits = digits - whole_digits;
  }

  [[nodiscard]] bool valid() const {
    return digits != 0 && digits <= max_digits && !rest.starts_with('e') && !rest.starts_with('E');
  }

 private:
  static constexpr std::array<std::uint64_t, 9> scales{1,       10,        100,        1000,       10'000,
                                                       100'000, 1'000'000, 10'000'000, 100'000'000};

  /// Eight at a time, with no branch on how many there are.
  void take_digits() {
    constexpr std::uint64_t ones = 0x0101010101010101;
    for (std::size_t count = 8; count == 8;) {
      const std::uint64_t word = load<std::uint64_t>(rest) ^ '0' * ones;
      const std::uint64_t others = (((word & 0x7F * ones) + (0x80 - 10) * ones) | word) & 0x80 * ones;
      count = std::min(static_cast<std::size_t>(std::countr_zero(others)) / 8, rest.size());
      // In two steps, because a shift by the whole width is undefined.
      units = units * scales[count] + eight_digits(word << (32 - 4 * count) << (32 - 4 * count));
      digits += count;
      rest.remove_prefix(count);
    }
  }
};

}  // namespace shoal::records
