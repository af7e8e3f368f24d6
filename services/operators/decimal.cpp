#include "operators/decimal.hpp"

#include <fmt/compile.h>

namespace shoal::operators {
namespace {

constexpr Uint128 fraction_units = Uint128{1'000'000'000'000'000'000} * 1'000'000'000'000'000'000;
static_assert(Decimal::fraction_digits == 36);

}  // namespace

Decimal::Decimal(const Numeral& numeral)
    : floor_(static_cast<Int128>(numeral.integer_of(numeral.magnitude - whole_digits, numeral.magnitude))),
      fraction_(numeral.integer_of(numeral.magnitude, numeral.magnitude + fraction_digits)) {
  if (numeral.sign < 0) *this = negated();
}

bool Decimal::add(const Decimal& other) {
  fraction_ += other.fraction_;
  const bool carry = fraction_ >= fraction_units;
  fraction_ -= carry ? fraction_units : 0;
  // The lowest integer counts as overflow too, because it cannot be negated.
  Int128 below = 0;
  return !__builtin_add_overflow(floor_, other.floor_ + (carry ? 1 : 0), &floor_) &&
         !__builtin_sub_overflow(floor_, 1, &below);
}

char* Decimal::write(char* out) const {
  if (floor_ < 0) {
    *out++ = '-';
    return negated().write(out);
  }
  out = fmt::format_to(out, FMT_COMPILE("{}"), floor_);
  if (fraction_ == 0) return out;
  // A leading 1 keeps the fraction's leading zeros, and the point then takes its place.
  char* end = fmt::format_to(out, FMT_COMPILE("{}"), fraction_units + fraction_);
  *out = '.';
  while (end[-1] == '0') --end;
  return end;
}

Decimal Decimal::negated() const {
  Decimal result;
  result.floor_ = fraction_ == 0 ? -floor_ : -floor_ - 1;
  result.fraction_ = fraction_ == 0 ? 0 : fraction_units - fraction_;
  return result;
}

}  // namespace shoal::operators
