#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "records/number_text.hpp"
#include "shoal/columns.hpp"

/// Reads columns as the same values that their text would give. Where they hold anything else, the reader
/// asks for that text, which says what is wrong.
namespace shoal::supersteps {

/// Returns `use(values)` for a column of numbers, and false for any other. Booleans count only if `flags`.
template <bool flags = false, class Use>
bool with_numbers(const Column& column, Use use) {
  const auto use_numbers = [&]<class Values>(const Values& values) -> bool {
    if constexpr (std::is_same_v<Values, std::monostate> ||
                  (!flags && std::is_same_v<Values, std::span<const bool>>)) {
      return false;
    } else {
      return use(values);
    }
  };
  return std::visit(use_numbers, column);
}

/// A FLOAT counts as the decimal that it prints as, so that a weight of 0.1 stays 0.1.
template <class Number>
double as_printed(Number number) {
  if constexpr (std::is_same_v<Number, float>) {
    if (std::abs(number) < 0x1p24F && number == static_cast<float>(static_cast<int>(number))) return number;
    std::array<char, records::most_number_bytes> text;
    double printed = 0;
    std::from_chars(text.data(), records::write_number(number, text.data()), printed);
    return printed;
  }
  return static_cast<double>(number);
}

/// True if it holds only whole numbers, and none so large that its type could not hold the next.
inline bool holds_integers(const Column& column) {
  return with_numbers(column, []<class Number>(std::span<const Number> values) {
    if constexpr (std::is_floating_point_v<Number>) {
      return std::ranges::all_of(values, [](Number value) {
        constexpr auto limit = static_cast<Number>(std::int64_t{1} << std::numeric_limits<Number>::digits);
        return std::abs(value) < limit && value == static_cast<Number>(static_cast<std::int64_t>(value));
      });
    }
    return true;
  });
}

}  // namespace shoal::supersteps
