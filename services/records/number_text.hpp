#pragma once

#include <fmt/compile.h>

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>

#include "records/lanes.hpp"

/// Spells numbers as DuckDB's cast to text does, but for the needless digits that it gives some FLOATs.
/// Each function returns the text's end.
namespace shoal::records {

/// The room that a number or a boolean needs.
inline constexpr std::size_t most_number_bytes = 24;

inline char* write_number(std::int64_t value, char* out) {
  auto word = static_cast<std::uint64_t>(value);
  if (word >= 100'000'000) return fmt::format_to(out, FMT_COMPILE("{}"), value);
  // Each step halves the numbers in a word, until each byte holds a digit.
  word = word / 10'000 | word % 10'000 << 32;
  const std::uint64_t hundreds = word * 10'486 >> 20 & 0x0000007F0000007F;
  word = hundreds | (word - 100 * hundreds) << 16;
  const std::uint64_t tens = word * 103 >> 10 & 0x000F000F000F000F;
  word = tens | (word - 10 * tens) << 8;
  const int zeros = std::min(std::countr_zero(word) / 8, 7);
  store(out, word >> 8 * zeros | 0x3030303030303030);
  return out + 8 - zeros;
}

inline char* write_number(std::int32_t value, char* out) { return write_number(std::int64_t{value}, out); }

inline char* write_number(std::uint64_t value, char* out) {
  return fmt::format_to(out, FMT_COMPILE("{}"), value);
}

inline char* write_number(bool value, char* out) { return fmt::format_to(out, FMT_COMPILE("{}"), value); }

char* write_number(std::floating_point auto value, char* out) {
  char* const end = fmt::format_to(out, FMT_COMPILE("{}"), value);
  const bool looks_whole = std::all_of(out, end, [](char byte) { return byte != '.' && byte <= '9'; });
  return looks_whole ? std::copy_n(".0", 2, end) : end;
}

}  // namespace shoal::records
