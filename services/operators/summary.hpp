#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string_view>

#include "operators/numeral.hpp"
#include "shoal/element.hpp"

/// The count, sum and extremes of binary numbers, in vector instructions.
namespace shoal::operators {

/// A `long double` holds every 64-bit integer exactly.
struct Summary {
  void merge(const Summary& other) {
    count += other.count;
    integer_sum += other.integer_sum;
    floating_sum += other.floating_sum;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    floating = floating || other.floating;
    has_nan = has_nan || other.has_nan;
  }

  std::uint64_t count = 0;
  Int128 integer_sum = 0;
  long double floating_sum = 0;
  long double min = std::numeric_limits<long double>::infinity();
  long double max = -std::numeric_limits<long double>::infinity();
  bool floating = false;
  bool has_nan = false;
};
static_assert(std::numeric_limits<long double>::digits >= 64);

/// Small enough that no lane's total overflows.
inline constexpr std::size_t summary_piece_bytes = std::size_t{128} << 10;

/// Takes at most one piece. For big-endian numbers, `scratch` has room for it.
using Summarizer = Summary (*)(std::string_view bytes, bool big_endian, char* scratch);

Summarizer summarizer_of(Element element);

}  // namespace shoal::operators
