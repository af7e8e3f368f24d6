#pragma once

#include <array>
#include <bit>
#include <cstring>

#include "tables/duckdb.hpp"

namespace shoal::tables {

/// Most numbers in a table are a few digits with at most a sign and a point, and lie within DuckDB's 16 bytes
/// for a text. They are read here all at once, with no branch on their length. For any other field `valid` is
/// false, which says nothing about it.
struct ShortNumeral {
  std::uint64_t digits = 0;
  std::uint32_t scale = 0;
  bool negative = false;
  bool valid = false;

  [[gnu::always_inline]] ShortNumeral(const duckdb_string_t& field, char point) {
    static_assert(std::endian::native == std::endian::little);
    using Bytes = __uint128_t;
    constexpr Bytes ones = ~Bytes{} / 0xff;
    std::uint32_t length = field.value.inlined.length;
    if (length == 0 || length > most_inlined_bytes) return;
    auto bytes = std::bit_cast<Bytes>(field) >> 32;
    negative = (bytes & 0xff) == '-';
    bytes >>= negative ? 8 : 0;
    length -= negative ? 1 : 0;
    if (length == 0) return;

    // The last character goes to the top, and zeros come in front.
    const bool starts_with_zero = (bytes & 0xff) == '0';
    bytes = (bytes ^ ones * '0') << (128 - 8 * length);
    const Bytes others = ((bytes + ones * (0x80 - 10)) | bytes) & ones * 0x80;
    std::uint32_t whole_digits = length;
    if (others != 0) {
      const auto low = static_cast<std::uint64_t>(others);
      const int at = (low != 0 ? std::countr_zero(low)
                               : 64 + std::countr_zero(static_cast<std::uint64_t>(others >> 64))) -
                     7;
      scale = 15 - at / 8;
      if ((others & (others - 1)) != 0 || static_cast<char>(bytes >> at ^ '0') != point || scale == 0) return;
      const Bytes before = (Bytes{1} << at) - 1;
      bytes = (bytes & ~before << 8) | (bytes & before) << 8;
      whole_digits = length - scale - 1;
    }
    digits = eight_digits(static_cast<std::uint64_t>(bytes)) * 100'000'000 +
             eight_digits(static_cast<std::uint64_t>(bytes >> 64));
    valid = !starts_with_zero || whole_digits == 1;
  }

  [[nodiscard]] std::int64_t integer() const {
    return static_cast<std::int64_t>(negative ? -digits : digits);
  }

  /// Both are exact, so their quotient is rounded correctly.
  [[nodiscard]] double real() const {
    static constexpr std::array<double, 12> powers{1,   1e1, 1e2, 1e3, 1e4,  1e5,
                                                   1e6, 1e7, 1e8, 1e9, 1e10, 1e11};
    const double value = static_cast<double>(static_cast<std::int64_t>(digits)) / powers[scale];
    return negative ? -value : value;
  }

 private:
  /// Joins neighbours into pairs, then fours, then all.
  static std::uint64_t eight_digits(std::uint64_t word) {
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    return (word * 10'000 + (word >> 32)) & 0xffffffff;
  }
};

}  // namespace shoal::tables
