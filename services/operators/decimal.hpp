#pragma once

#include <cstddef>
#include <cstdint>

#include "operators/numeral.hpp"
#include "records/short_number.hpp"

namespace shoal::operators {

/// A fixed-point decimal. Its sums are exact, and so do not depend on their order. Zeroed bytes are 0.
class Decimal {
 public:
  static constexpr std::int64_t whole_digits = 38;
  static constexpr std::int64_t fraction_digits = 36;
  /// With a sign, a point, and the one further digit that a sum may reach before it overflows.
  static constexpr std::size_t max_text_bytes = whole_digits + fraction_digits + 3;

  Decimal() = default;
  /// The numeral has no more digits on either side of the point than fit.
  explicit Decimal(const Numeral& numeral);
  explicit Decimal(const records::ShortNumber& number) : floor_(number.units) {
    if (number.fraction_digits != 0) {
      const auto scale = static_cast<std::uint64_t>(powers_of_ten[number.fraction_digits]);
      floor_ = number.units / scale;
      fraction_ = number.units % scale * powers_of_ten[fraction_digits - number.fraction_digits];
    }
    if (number.negative) negate();
  }

  /// False, and nothing changes, if the sum overflows.
  [[nodiscard]] bool add(const Decimal& other) {
    const Uint128 fraction = fraction_ + other.fraction_;
    const bool carry = fraction >= fraction_units;
    Int128 floor = 0;
    // The lowest integer counts as overflow too, because it cannot be negated.
    Int128 below = 0;
    if (__builtin_add_overflow(floor_, other.floor_ + static_cast<int>(carry), &floor) ||
        __builtin_sub_overflow(floor, 1, &below)) {
      return false;
    }
    floor_ = floor;
    fraction_ = fraction - (fraction_units & -static_cast<Uint128>(carry));
    return true;
  }

  /// Writes the shortest exact text with no exponent, and returns its end.
  char* write(char* out) const;

 private:
  static constexpr Uint128 fraction_units = powers_of_ten[fraction_digits];

  void negate() {
    floor_ = fraction_ == 0 ? -floor_ : -floor_ - 1;
    fraction_ = fraction_ == 0 ? 0 : fraction_units - fraction_;
  }

  Int128 floor_ = 0;
  Uint128 fraction_ = 0;  ///< What the value has above `floor_`, in units of the last digit.
};

}  // namespace shoal::operators
