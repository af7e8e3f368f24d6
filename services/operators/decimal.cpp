#include "operators/decimal.hpp"

#include <fmt/compile.h>

namespace shoal::operators {

Decimal::Decimal(const Numeral& numeral)
    : floor_(static_cast<Int128>(numeral.integer_of(numeral.magnitude - whole_digits, numeral.magnitude))),
      fraction_(numeral.integer_of(numeral.magnitude, numeral.magnitude + fraction_digits)) {
  if (numeral.sign < 0) negate();
}

char* Decimal::write(char* out) const {
  if (floor_ < 0) {
    *out++ = '-';
    Decimal size = *this;
    size.negate();
    return size.write(out);
  }
  out = fmt::format_to(out, FMT_COMPILE("{}"), floor_);
  if (fraction_ == 0) return out;
  // A leading 1 keeps the fraction's leading zeros, and the point then takes its place.
  char* end = fmt::format_to(out, FMT_COMPILE("{}"), fraction_units + fraction_);
  *out = '.';
  while (end[-1] == '0') --end;
  return end;
}

}  // namespace shoal::operators
