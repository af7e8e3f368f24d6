#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace shoal {

/// A fixed-point quantity: bytes of `memory`, and ten-thousandths of anything else.
using Amount = std::int64_t;
inline constexpr Amount whole_unit = 10'000;
/// Keeps sums over a cluster from overflowing.
inline constexpr Amount max_amount = Amount{1} << 47;

/// Resources as users and messages name them. The scheduler turns the names into indexes once.
using NamedResources = std::map<std::string, Amount, std::less<>>;

using Labels = std::map<std::string, std::string, std::less<>>;

/// 0 if it is not named.
inline Amount amount_of(const NamedResources& resources, std::string_view name) {
  const auto found = resources.find(name);
  return found == resources.end() ? 0 : found->second;
}

/// Reads `0.5` or, for `memory`, `2GiB`. What is too small to represent is rounded up. Throws an `invalid`
/// error that quotes a bad name or amount.
Amount parse_amount(std::string_view name, std::string_view text);

/// Such as `0.5` or, for `memory`, `2 GiB`.
std::string format_amount(std::string_view name, Amount amount);

/// Such as `cpu 2, memory 4 GiB`.
std::string format_resources(const NamedResources& resources);

}  // namespace shoal
