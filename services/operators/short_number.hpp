#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "operators/numeral.hpp"
#include "records/lanes.hpp"

namespace shoal::operators {

/// The usual kind of `Numeral`, which is read several times faster: no spaces, `+` or exponent, and few
/// enough digits for one word.
struct ShortNumber {
  static constexpr std::size_t max_digits = 19;

  bool negative = false;
  std::uint64_t units = 0;  ///< All of the digits, as if there were no point.
  std::size_t digits = 0;   ///< As written, with any leading zeros.
  std::size_t fraction_digits = 0;
  std::string_view rest;

  /// The number at the start of the padded text, if it is of this kind.
  static std::optional<ShortNumber> leading(std::string_view text) {
    ShortNumber number{.negative = text.starts_with('-'), .rest = text};
    number.rest.remove_prefix(static_cast<std::size_t>(number.negative));
    number.take_digits();
    if (number.rest.starts_with('.')) {
      number.rest.remove_prefix(1);
      const std::size_t whole_digits = number.digits;
      number.take_digits();
      number.fraction_digits = number.digits - whole_digits;
    }
    const bool exponent = number.rest.starts_with('e') || number.rest.starts_with('E');
    if (number.digits == 0 || number.digits > max_digits || exponent) return std::nullopt;
    return number;
  }

 private:
  /// Eight at a time, with no branch on how many there are.
  void take_digits() {
    constexpr std::uint64_t ones = 0x0101010101010101;
    for (std::size_t count = 8; count == 8;) {
      std::uint64_t word = records::load<std::uint64_t>(rest.data()) ^ '0' * ones;
      const std::uint64_t others = (((word & 0x7F * ones) + (0x80 - 10) * ones) | word) & 0x80 * ones;
      count = std::min(static_cast<std::size_t>(std::countr_zero(others)) / 8, rest.size());
      // In two steps, because a shift by the whole width is undefined.
      word = word << (32 - 4 * count) << (32 - 4 * count);
      word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
      word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
      word = (word * 10'000 + (word >> 32)) & 0xFFFFFFFF;
      units = units * static_cast<std::uint64_t>(powers_of_ten[count]) + word;
      digits += count;
      rest.remove_prefix(count);
    }
  }
};

}  // namespace shoal::operators
