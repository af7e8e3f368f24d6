#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include "shoal/element.hpp"

namespace shoal {

/// Integers wrap around. On `bool`, use `min` for "all" and `max` for "any".
enum class Reduce : std::uint8_t { sum, product, min, max, bit_and, bit_or, bit_xor };

/// How values are combined: a `Reduce`, or the user's `Value(const Value& left, const Value& right)`, which
/// need not commute. Ranks' values are always combined in one order, ((0 1) (2 3)) ((4 5) (6 7)) and so on,
/// so floating-point results depend on neither the array's size nor where the ranks run.
struct Reduction {
  /// `out` may be `left` or `right`.
  using Combine = std::function<void(const void* left, const void* right, void* out, std::size_t count)>;

  template <class Value>
  static constexpr Element element_of() {
    static_assert(std::is_arithmetic_v<Value> && sizeof(Value) <= 8, "give a function to reduce this type");
    using enum Element::Kind;
    const auto whole = std::is_signed_v<Value> ? signed_integer : unsigned_integer;
    return {std::is_floating_point_v<Value> ? floating : whole, sizeof(Value)};
  }

  template <class Value>
  static Reduction of(Reduce how) {
    if (std::is_same_v<Value, bool> && how == Reduce::sum) how = Reduce::max;
    return built_in(how, element_of<Value>());
  }

  template <class Value, class Function>
    requires std::is_invocable_r_v<Value, const Function&, const Value&, const Value&>
  static Reduction of(Function function) {
    return {
        [function = std::move(function)](const void* left, const void* right, void* out, std::size_t count) {
          for (std::size_t i = 0; i < count; ++i) {
            static_cast<Value*>(out)[i] =
                function(static_cast<const Value*>(left)[i], static_cast<const Value*>(right)[i]);
          }
        }};
  }

  /// Throws an `invalid` error for bit operations on floating-point numbers.
  static Reduction built_in(Reduce how, Element element);

  Combine combine;
  /// Tells the built-in reductions apart, so that ranks can check that they agree. 0 for the user's own.
  std::uint8_t id = 0;
};

}  // namespace shoal
