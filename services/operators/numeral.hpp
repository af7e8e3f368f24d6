#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace shoal::operators {

using Int128 = __int128;
using Uint128 = unsigned __int128;

inline constexpr std::size_t max_uint64_digits = 20;

inline constexpr auto powers_of_ten = [] {
  std::array<Uint128, 39> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

/// A decimal number as it is written, such as `-12`, `.5` or `1e-05`, and so exact at any size. Its value is
/// 0.DIGITS × 10^`magnitude`, where the digits neither start nor end with 0. Zero has none.
struct Numeral {
  int sign = 0;  ///< -1, 0 or 1.
  std::int64_t magnitude = 0;
  /// The digits, in the two parts that the decimal point may leave.
  std::string_view head;
  std::string_view tail;
  /// What follows the number in its text.
  std::string_view rest;

  [[nodiscard]] std::int64_t digits() const { return static_cast<std::int64_t>(head.size() + tail.size()); }

  /// 0 outside the digits.
  [[nodiscard]] unsigned digit(std::int64_t index) const {
    if (index < 0 || index >= digits()) return 0;
    const auto at = static_cast<std::size_t>(index);
    return static_cast<unsigned>((at < head.size() ? head[at] : tail[at - head.size()]) - '0');
  }

  /// The digits from `first` up to `end`, at most 38 of them, as an integer.
  [[nodiscard]] Uint128 integer_of(std::int64_t first, std::int64_t end) const;

  std::strong_ordering operator<=>(const Numeral& other) const;
  bool operator==(const Numeral& other) const { return std::is_eq(*this <=> other); }
};

/// The number at the start of the text, after any spaces.
std::optional<Numeral> leading_numeral(std::string_view text);

}  // namespace shoal::operators
