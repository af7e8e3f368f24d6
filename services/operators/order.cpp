#include "operators/order.hpp"

#include "operators/numeral.hpp"
#include "records/short_number.hpp"
#include "shoal/options.hpp"

namespace shoal::operators {
namespace {

constexpr std::uint64_t prefix_of_zero = std::uint64_t{1} << 63;
constexpr std::size_t kept_digits = 15;
constexpr std::int64_t magnitude_limit = 1000;

/// The distance from zero is the magnitude, the first digits, and a bit that says whether more follow.
std::uint64_t prefix_of_number(bool negative, std::int64_t magnitude, std::uint64_t digits, bool more) {
  constexpr int digit_bits = 50;
  const std::uint64_t distance =
      (static_cast<std::uint64_t>(magnitude + magnitude_limit) << digit_bits | digits) << 1 | (more ? 1 : 0);
  return prefix_of_zero + distance * (1 - 2 * static_cast<std::uint64_t>(negative));
}

std::size_t digits_in(std::uint64_t value) {
  // 1233 / 4096 is just under the decimal logarithm of 2.
  const std::size_t at_least = static_cast<std::size_t>(std::bit_width(value)) * 1233 >> 12;
  return at_least + (value >= static_cast<std::uint64_t>(powers_of_ten[at_least]) ? 1 : 0);
}

}  // namespace

[[gnu::flatten]] std::uint64_t numeric_prefix(std::string_view key) {
  if (const records::ShortNumber number(key); number.valid() && number.digits <= kept_digits) [[likely]] {
    if (number.units == 0) return prefix_of_zero;
    const std::size_t digits = digits_in(number.units);
    return prefix_of_number(number.negative, static_cast<std::int64_t>(digits - number.fraction_digits),
                            number.units * static_cast<std::uint64_t>(powers_of_ten[kept_digits - digits]),
                            false);
  }
  const std::optional<Numeral> number = leading_numeral(key);
  if (!number) return 0;
  if (number->sign == 0) return prefix_of_zero;
  const std::int64_t magnitude = std::clamp(number->magnitude, -magnitude_limit, magnitude_limit);
  const bool extreme = std::abs(magnitude) == magnitude_limit;
  return prefix_of_number(number->sign < 0, magnitude,
                          static_cast<std::uint64_t>(extreme ? 0 : number->integer_of(0, kept_digits)),
                          extreme || number->digits() > std::int64_t{kept_digits});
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
