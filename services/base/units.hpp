#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace shoal {

inline constexpr std::uint64_t kib = 1024;
inline constexpr std::uint64_t mib = 1024 * kib;
inline constexpr std::uint64_t gib = 1024 * mib;

/// Reads `4096`, `64MiB` or `1.5 GB`, rounding up to a byte. Throws an `invalid` error that quotes the text.
std::uint64_t parse_size(std::string_view text);

/// Reads `500ms`, `90s`, `1.5m`, `2h` or `1d`. Throws an `invalid` error that quotes the text.
Duration parse_duration(std::string_view text);

/// Such as `512 B` or `1.5 GiB`.
std::string format_size(std::uint64_t bytes);

/// Such as `12 ms`, `1.5 s` or `2 h 5 min`.
std::string format_duration(Duration duration);

constexpr std::uint64_t divide_up(std::uint64_t value, std::uint64_t divisor) {
  return value / divisor + (value % divisor == 0 ? 0 : 1);
}

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t step) {
  return divide_up(value, step) * step;
}

}  // namespace shoal
