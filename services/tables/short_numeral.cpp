#include "tables/short_numeral.hpp"

namespace shoal::tables {

constexpr ShortNumeral::Shape ShortNumeral::shape_of(std::size_t signs, std::size_t length,
                                                     std::size_t point_lane) {
  constexpr std::size_t text_lane = sizeof(std::uint32_t);
  const auto first = text_lane + signs;
  const auto end = text_lane + length;
  const bool has_point = point_lane != lanes;
  Shape shape;
  if (length > most_inlined_bytes || first >= end ||
      (has_point && (point_lane < first || point_lane + 1 >= end))) {
    // A field is shorter than a record's limit, so the highest byte of its length is no digit.
    static_assert(max_record_bytes >> 24 < '0');
    shape.digit_lanes.fill(text_lane - 1);
    return shape;
  }
  shape.digit_lanes.fill(no_lane);
  for (auto from = end, to = lanes; from-- > first;) {
    if (from != point_lane) shape.digit_lanes.at(--to) = static_cast<std::uint8_t>(from);
  }
  shape.sign = signs == 0 ? 1 : -1;
  shape.scale = static_cast<std::uint8_t>(has_point ? end - point_lane - 1 : 0);
  shape.divisor = shape.sign;
  for (int place = 0; place < shape.scale; ++place) shape.divisor *= 10;
  if (std::min(point_lane, end) > first + 1) shape.wrong_start = '0';
  return shape;
}

constinit const ShortNumeral::Shapes ShortNumeral::shapes = [] {
  Shapes all;
  for (std::size_t signs = 0; signs < all.size(); ++signs) {
    for (std::size_t length = 0; length < all[signs].size(); ++length) {
      for (std::size_t lane = 0; lane <= lanes; ++lane)
        all[signs][length][lane] = shape_of(signs, length, lane);
    }
  }
  return all;
}();

}  // namespace shoal::tables
