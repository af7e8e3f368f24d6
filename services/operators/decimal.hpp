#pragma once

#include <cstddef>
#include <cstdint>

#include "operators/numeral.hpp"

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

  /// False if the sum overflows.
  [[nodiscard]] bool add(const Decimal& other);

  /// Writes the shortest exact text with no exponent, and returns its end.
  char* write(char* out) const;

 private:
  [[nodiscard]] Decimal negated() const;

  Int128 floor_ = 0;
  Uint128 fraction_ = 0;  ///< What the value has above `floor_`, in units of the last digit.
};

}  // namespace shoal::operators
