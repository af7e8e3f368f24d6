#pragma once

#if defined(__x86_64__)
#include <tmmintrin.h>
#define SHOAL_SHUFFLES gnu::target("ssse3")
#else
#define SHOAL_SHUFFLES
#endif

#include <array>
#include <bit>
#include <optional>

#include "records/lanes.hpp"
#include "tables/duckdb.hpp"

namespace shoal::tables {

/// Most numbers in a table are a few digits with at most a sign and a point, and lie within DuckDB's 16 bytes
/// for a text. They are read here all at once, with no branch on their shape. For any other field `valid` is
/// false, which says nothing about it. Only a function that is marked `SHOAL_SHUFFLES` can inline it.
class ShortNumeral {
 public:
  /// With no `point`, only whole numbers are valid.
  [[SHOAL_SHUFFLES]] explicit ShortNumeral(const duckdb_string_t& field, std::optional<char> point = {}) {
    const auto bytes = std::bit_cast<Bytes16>(field);
    const char* const text = field.value.inlined.inlined;
    const std::size_t signs = text[0] == '-' ? 1 : 0;
    const auto length = std::min<std::size_t>(field.value.inlined.length, most_inlined_bytes + 1);
    const auto point_lane = point ? records::first_lane(bytes == static_cast<std::uint8_t>(*point)) : lanes;
    shape_ = &shapes[signs][length][point_lane];
    const Bytes16 digits = shuffled(bytes - '0', shape_->digit_lanes);
    magnitude_ = joined(digits);
    valid = records::first_lane(digits > 9) == lanes && text[signs] != shape_->wrong_start;
  }

  [[nodiscard]] std::uint32_t scale() const { return shape_->scale; }
  [[nodiscard]] std::int64_t integer() const { return magnitude_ * shape_->sign; }
  /// Both are exact, so their quotient is rounded correctly.
  [[nodiscard]] double real() const { return static_cast<double>(magnitude_) / shape_->divisor; }

  bool valid = false;

 private:
  using Bytes16 = records::Bytes16;
  static constexpr std::size_t lanes = 16;
  static constexpr std::uint8_t no_lane = 0x80;

  /// What follows from a field's sign, its length and the place of its point.
  struct Shape {
    /// The last digit goes to the last lane, and zeros come in front.
    std::array<std::uint8_t, lanes> digit_lanes{};
    double divisor = 1;
    std::int8_t sign = 1;
    std::uint8_t scale = 0;
    char wrong_start = '-';  ///< A zero in front of other digits shows a code.
  };
  using Shapes = std::array<std::array<std::array<Shape, lanes + 1>, most_inlined_bytes + 2>, 2>;

  static constexpr Shape shape_of(std::size_t signs, std::size_t length, std::size_t point_lane);
  static const Shapes shapes;

  [[SHOAL_SHUFFLES]] static Bytes16 shuffled(Bytes16 bytes, std::array<std::uint8_t, lanes> from) {
#if defined(__x86_64__)
    return std::bit_cast<Bytes16>(
        _mm_shuffle_epi8(std::bit_cast<__m128i>(bytes), std::bit_cast<__m128i>(from)));
#else
    Bytes16 result{};
    for (std::size_t i = 0; i < lanes; ++i) result[i] = from[i] == no_lane ? 0 : bytes[from[i]];
    return result;
#endif
  }

  [[SHOAL_SHUFFLES]] static std::int64_t joined(Bytes16 digits) {
#if defined(__x86_64__)
    const auto pairs = _mm_maddubs_epi16(std::bit_cast<__m128i>(digits), _mm_set1_epi16(1 << 8 | 10));
    const auto fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
    const auto eights =
        _mm_cvtsi128_si64(_mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10'000)));
    return (eights & 0xffffffff) * 100'000'000 + (eights >> 32);
#else
    std::int64_t number = 0;
    for (std::size_t i = 0; i < lanes; ++i) number = number * 10 + digits[i];
    return number;
#endif
  }

  const Shape* shape_;
  std::int64_t magnitude_;
};

}  // namespace shoal::tables
