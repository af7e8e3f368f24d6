#include "resources/named.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace shoal {
namespace {

/// With `max_amount`, this keeps the sum over a cluster of 65,000 such machines within an `Amount`.
constexpr double most_units = 1e10;

void check_name(std::string_view name) {
  constexpr std::size_t longest = 64;
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_allowed = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_' || c == '-' || c == '.' || c == '/';
  };
  if (name.empty() || name.size() > longest || !is_letter(name[0]) ||
      !std::ranges::all_of(name, is_allowed)) {
    fail(Fault::invalid, "{} is not a resource name; start with a letter, then use letters, digits and _-./",
         quote(name));
  }
}

}  // namespace

Amount parse_amount(std::string_view name, std::string_view text) {
  check_name(name);
  if (name == "memory") {
    const auto bytes = static_cast<Amount>(parse_size(text));
    if (bytes <= max_amount) return bytes;
    fail(Fault::invalid, "{} is too much memory; the most is {}", quote(text), format_size(max_amount));
  }
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || std::isnan(number) || number < 0 || number > most_units) {
    fail(Fault::invalid, "{} is not an amount of {}; write a number from 0 to {:.0f}, like 2 or 0.5",
         quote(text), name, most_units);
  }
  // The allowance keeps binary rounding, as in 0.07 × 10,000, from adding one.
  return static_cast<Amount>(std::ceil(number * whole_unit * (1 - 0x1p-51)));
}

std::string format_amount(std::string_view name, Amount amount) {
  if (name == "memory") return format_size(static_cast<std::uint64_t>(amount));
  return fmt::format("{}", static_cast<double>(amount) / whole_unit);
}

std::string format_resources(const NamedResources& resources) {
  std::string text;
  for (const auto& [name, amount] : resources) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name, format_amount(name, amount));
  }
  return text.empty() ? "nothing" : text;
}

}  // namespace shoal
