#include "base/units.hpp"

#include <strings.h>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal {
namespace {

struct Unit {
  const char* name;
  std::uint64_t factor;
};

/// A number and one of the units, if the product is below 2^62.
std::optional<std::uint64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc{} || !(number >= 0)) return {};
  std::string suffix(end, text.end());
  suffix.erase(0, suffix.find_first_not_of(' '));
  for (const auto& unit : units) {
    if (::strcasecmp(suffix.c_str(), unit.name) != 0) continue;
    // The allowance keeps binary rounding, as in 1.1 × 1000, from adding one.
    const double value = std::ceil(number * static_cast<double>(unit.factor) * (1 - 0x1p-52));
    if (value < 0x1p62) return static_cast<std::uint64_t>(value);
  }
  return {};
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  static constexpr auto units = std::to_array<Unit>({{"", 1},
                                                     {"B", 1},
                                                     {"KiB", kib},
                                                     {"MiB", mib},
                                                     {"GiB", gib},
                                                     {"TiB", kib * gib},
                                                     {"K", kib},
                                                     {"M", mib},
                                                     {"G", gib},
                                                     {"T", kib * gib},
                                                     {"kB", 1'000},
                                                     {"MB", 1'000'000},
                                                     {"GB", 1'000'000'000},
                                                     {"TB", 1'000'000'000'000}});
  if (const auto bytes = parse_quantity(text, units)) return *bytes;
  fail(Fault::invalid, R"({} is not a size; write a number of bytes, or one like "64MiB" or "2GiB")",
       quote(text));
}

Duration parse_duration(std::string_view text) {
  constexpr std::uint64_t second = 1'000'000'000;
  static constexpr auto units = std::to_array<Unit>({{"ms", second / 1000},
                                                     {"s", second},
                                                     {"m", 60 * second},
                                                     {"min", 60 * second},
                                                     {"h", 3600 * second},
                                                     {"d", 86400 * second}});
  if (const auto nanoseconds = parse_quantity(text, units)) return Duration(*nanoseconds);
  fail(Fault::invalid, R"({} is not a duration; write one like "500ms", "90s", "5m" or "2h")", quote(text));
}

std::string format_size(std::uint64_t bytes) {
  static constexpr std::array names{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{} {}", std::round(value * 10) / 10, names.at(unit));
}

std::string format_duration(Duration duration) {
  const double seconds = to_seconds(duration);
  const auto whole = static_cast<std::int64_t>(seconds);
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 120) return fmt::format("{} s", std::round(seconds * 10) / 10);
  if (seconds < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

}  // namespace shoal
