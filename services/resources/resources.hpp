#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "resources/named.hpp"

namespace shoal {

inline constexpr std::size_t max_resource_types = 16;

/// A resource's position in the `TypeTable`.
using ResourceType = std::size_t;
inline constexpr ResourceType cpu_type = 0;
inline constexpr ResourceType memory_type = 1;

/// One bit for each `ResourceType`.
using TypeSet = std::uint32_t;

/// An amount of every resource type, as a plain value. Arithmetic covers all sixteen types without a
/// branch, in vector instructions, so it costs the same however many are in use.
class Resources {
 public:
  constexpr Resources() = default;

  /// The value whose amount of each type is `amount_of(type)`.
  template <class Function>
  static constexpr Resources from(Function amount_of) {
    Resources result;
#pragma GCC unroll 16
    for (ResourceType type = 0; type < max_resource_types; ++type) result.amounts_[type] = amount_of(type);
    return result;
  }

  constexpr Amount operator[](ResourceType type) const { return amounts_[type]; }

  [[nodiscard]] constexpr Resources with(ResourceType type, Amount amount) const {
    Resources result = *this;
    result.amounts_[type] = amount;
    return result;
  }

  /// True if no amount is above the room's.
  [[nodiscard]] constexpr bool fits_in(const Resources& room) const {
    Amount signs = 0;
    for (ResourceType type = 0; type < max_resource_types; ++type) signs |= room[type] - amounts_[type];
    return signs >= 0;
  }

  /// The types whose amount is above the room's.
  [[nodiscard]] constexpr TypeSet beyond(const Resources& room) const {
    TypeSet types = 0;
    for (ResourceType type = 0; type < max_resource_types; ++type) {
      types |= static_cast<TypeSet>(amounts_[type] > room[type]) << type;
    }
    return types;
  }

  /// The types with a positive amount.
  [[nodiscard]] constexpr TypeSet types() const { return beyond({}); }

  /// For running totals: the same as assigning the sum or the difference. `types` are those that `other` has.
  /// Unless one is past the eighth, the second half of each value is left alone, and out of the cache.
  constexpr void add(const Resources& other, TypeSet types) { accumulate<1>(other, types); }
  constexpr void subtract(const Resources& other, TypeSet types) { accumulate<-1>(other, types); }

  constexpr bool operator==(const Resources&) const = default;

  friend constexpr Resources operator+(const Resources& a, const Resources& b) {
    return from([&](ResourceType type) { return a[type] + b[type]; });
  }
  friend constexpr Resources operator-(const Resources& a, const Resources& b) {
    return from([&](ResourceType type) { return a[type] - b[type]; });
  }
  friend constexpr Resources operator*(const Resources& a, Amount factor) {
    return from([&](ResourceType type) { return a[type] * factor; });
  }
  friend constexpr Resources min(const Resources& a, const Resources& b) {
    return from([&](ResourceType type) { return std::min(a[type], b[type]); });
  }
  friend constexpr Resources max(const Resources& a, const Resources& b) {
    return from([&](ResourceType type) { return std::max(a[type], b[type]); });
  }

 private:
  template <Amount sign>
  constexpr void accumulate(const Resources& other, TypeSet types) {
    constexpr std::size_t half = max_resource_types / 2;
    const auto accumulate_from = [&](ResourceType first) {
      std::array<Amount, half> sums{};
#pragma GCC unroll 8
      for (std::size_t i = 0; i < half; ++i) sums[i] = amounts_[first + i] + sign * other[first + i];
#pragma GCC unroll 8
      for (std::size_t i = 0; i < half; ++i) amounts_[first + i] = sums[i];
    };
    accumulate_from(0);
    if (types >> half != 0) accumulate_from(half);
  }

  std::array<Amount, max_resource_types> amounts_{};
};

static_assert(std::is_trivially_copyable_v<Resources>);

/// How many times `request` fits in `room`, and at most `limit`.
std::uint32_t times_fitting(const Resources& request, const Resources& room, std::uint32_t limit);

/// What to set aside now, out of `room`, for a `need` that may wait long. The rarer types are gathered first:
/// memory only once the GPUs and the like are there, and cores last. So work that needs only those goes on.
Resources rarest_first(const Resources& need, const Resources& room);

/// That fraction of each amount, to the nearest step of the fixed point.
Resources fraction_of(const Resources& whole, double fraction);

}  // namespace shoal
