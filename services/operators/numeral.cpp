#include "operators/numeral.hpp"

#include <algorithm>

namespace shoal::operators {
namespace {

bool take_prefix(std::string_view& text, char prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? 1 : 0);
  return found;
}

int take_sign(std::string_view& text) {
  if (take_prefix(text, '-')) return -1;
  take_prefix(text, '+');
  return 1;
}

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

/// 0 if there is none. An absurd one is capped, so that arithmetic on it cannot overflow.
std::int64_t take_exponent(std::string_view& text) {
  constexpr std::int64_t cap = std::int64_t{1} << 56;
  std::string_view rest = text;
  if (!take_prefix(rest, 'e') && !take_prefix(rest, 'E')) return 0;
  const int sign = take_sign(rest);
  const std::string_view digits = take_digits(rest);
  if (digits.empty()) return 0;
  text = rest;
  std::int64_t exponent = 0;
  for (const char digit : digits) exponent = std::min(cap, 10 * exponent + (digit - '0'));
  return sign * exponent;
}

void drop_trailing_zeros(std::string_view& digits) {
  while (digits.ends_with('0')) digits.remove_suffix(1);
}

}  // namespace

Uint128 Numeral::integer_of(std::int64_t first, std::int64_t end) const {
  const std::int64_t written_end = std::clamp(digits(), first, end);
  Uint128 value = 0;
  for (std::int64_t i = std::max<std::int64_t>(first, 0); i < written_end; ++i) value = 10 * value + digit(i);
  return value * powers_of_ten[static_cast<std::size_t>(end - written_end)];
}

std::strong_ordering Numeral::operator<=>(const Numeral& other) const {
  if (sign != other.sign || sign == 0) return sign <=> other.sign;
  std::strong_ordering size = magnitude <=> other.magnitude;
  for (std::int64_t i = 0; std::is_eq(size) && i < std::max(digits(), other.digits()); ++i) {
    size = digit(i) <=> other.digit(i);
  }
  return sign > 0 ? size : 0 <=> size;
}

std::optional<Numeral> leading_numeral(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  const int sign = take_sign(text);
  std::string_view head = take_digits(text);
  std::string_view tail = take_prefix(text, '.') ? take_digits(text) : std::string_view();
  if (head.empty() && tail.empty()) return std::nullopt;
  std::int64_t magnitude = take_exponent(text);

  while (head.starts_with('0')) head.remove_prefix(1);
  magnitude += static_cast<std::int64_t>(head.size());
  while (head.empty() && take_prefix(tail, '0')) --magnitude;
  drop_trailing_zeros(tail);
  if (tail.empty()) drop_trailing_zeros(head);
  if (head.empty() && tail.empty()) return Numeral{.rest = text};
  return Numeral{.sign = sign, .magnitude = magnitude, .head = head, .tail = tail, .rest = text};
}

}  // namespace shoal::operators
