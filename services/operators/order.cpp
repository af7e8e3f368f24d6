#include "operators/order.hpp"

#include "operators/numeral.hpp"
#include "operators/options.hpp"

namespace shoal::operators {

std::uint64_t numeric_prefix(std::string_view key) {
  constexpr std::uint64_t zero = std::uint64_t{1} << 63;
  constexpr std::int64_t kept_digits = 15;
  constexpr int digit_bits = 50;
  constexpr std::int64_t magnitude_limit = 1000;

  const std::optional<Numeral> number = leading_numeral(key);
  if (!number) return 0;
  if (number->sign == 0) return zero;
  // The distance from zero is the magnitude, the first digits, and a bit that says whether more follow.
  const std::int64_t magnitude = std::clamp(number->magnitude, -magnitude_limit, magnitude_limit);
  const bool extreme = std::abs(magnitude) == magnitude_limit;
  const auto digits = static_cast<std::uint64_t>(extreme ? 0 : number->integer_of(0, kept_digits));
  const bool more = extreme || number->digits() > kept_digits;
  const std::uint64_t distance =
      (static_cast<std::uint64_t>(magnitude + magnitude_limit) << digit_bits | digits) << 1 | (more ? 1 : 0);
  return number->sign > 0 ? zero + distance : zero - distance;
}

Order Order::of(const Options& options) {
  return {.numeric = flag_option(options, "numeric"), .reverse = flag_option(options, "reverse")};
}

std::strong_ordering Order::compare_numbers(std::string_view a, std::string_view b) const {
  const std::strong_ordering by_value =
      leading_numeral(format.key_of(a)) <=> leading_numeral(format.key_of(b));
  return std::is_neq(by_value) ? by_value : compare_bytes(a, b, !format.fixed());
}

}  // namespace shoal::operators
