#pragma once

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "shoal/records.hpp"

/// Work on one record at a time, with the 16-byte vectors that every supported processor has.
namespace shoal::records {

static_assert(std::endian::native == std::endian::little, "the first byte must be a word's lowest");

using Bytes16 = std::uint8_t __attribute__((vector_size(16)));

template <class Value>
Value load(const char* from) {
  Value value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// The start of a padded text, however short it is.
template <class Value>
Value load(std::string_view padded) {
  return load<Value>(padded.data());  // NOLINT(bugprone-suspicious-stringview-data-usage): it needs no NUL.
}

template <class Value>
void store(char* to, Value value) {
  std::memcpy(to, &value, sizeof value);
}

/// The index of the first true lane of a comparison, or 16.
template <class Comparison>
std::size_t first_lane(Comparison lanes) {
#if defined(__SSE2__)
  const auto bits = static_cast<unsigned>(_mm_movemask_epi8(std::bit_cast<__m128i>(lanes)));
  return static_cast<unsigned>(std::countr_zero(bits | 1U << sizeof(Bytes16)));
#else
  using Pairs = std::uint16_t __attribute__((vector_size(16)));
  using Nibbles = std::uint8_t __attribute__((vector_size(8)));
  const Nibbles nibbles = __builtin_convertvector(std::bit_cast<Pairs>(lanes) >> 4, Nibbles);
  return static_cast<std::size_t>(std::countr_zero(std::bit_cast<std::uint64_t>(nibbles))) / 4;
#endif
}

/// The size of a padded line's key, or 16 if that is less.
inline std::size_t capped_key_bytes(std::string_view line) {
  return std::min(first_lane(load<Bytes16>(line) == '\t'), line.size());
}

/// As `RecordFormat::key_of` for a padded line, with no call where the key is short.
inline std::string_view line_key(std::string_view line) {
  const std::size_t size = capped_key_bytes(line);
  if (size < sizeof(Bytes16)) return line.substr(0, size);
  return line.substr(0, line.find('\t', sizeof(Bytes16)));
}

/// As `RecordFormat::key_of`, for a padded record.
inline std::string_view key_of(std::string_view record, RecordFormat format) {
  return format.fixed() ? record.substr(0, format.key_bytes) : line_key(record);
}

}  // namespace shoal::records
