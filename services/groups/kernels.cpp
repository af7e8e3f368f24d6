#include "groups/kernels.hpp"

#include <array>
#include <cstring>

#include "base/error.hpp"
#include "shoal/reduction.hpp"

namespace shoal {
namespace {

using Kernel = void (*)(const void* left, const void* right, void* out, std::size_t count);

constexpr std::array reduce_names{"sum", "product", "min", "max", "bit_and", "bit_or", "bit_xor"};
constexpr std::array element_kind_names{"uint", "int", "float"};

/// Combines up to one vector. The last, partial one goes the same way, so that no value's bits depend on
/// where in an array it lies.
template <class Number, Reduce How>
[[gnu::always_inline]] inline void combine_vector(const char* left, const char* right, char* out,
                                                  std::size_t bytes) {
  using Vector [[gnu::vector_size(32)]] = Number;
  Vector a{};
  Vector b{};
  std::memcpy(&a, left, bytes);
  std::memcpy(&b, right, bytes);
  if constexpr (How == Reduce::sum) a += b;
  if constexpr (How == Reduce::product) a *= b;
  if constexpr (How == Reduce::min) a = b < a ? b : a;
  if constexpr (How == Reduce::max) a = a < b ? b : a;
  if constexpr (How == Reduce::bit_and) a &= b;
  if constexpr (How == Reduce::bit_or) a |= b;
  if constexpr (How == Reduce::bit_xor) a ^= b;
  std::memcpy(out, &a, bytes);
}

template <class Number, Reduce How>
[[gnu::always_inline]] inline void combine_arrays(const void* left, const void* right, void* out,
                                                  std::size_t count) {
  const auto combine_at = [&](std::size_t offset, std::size_t bytes) __attribute__((always_inline)) {
    combine_vector<Number, How>(static_cast<const char*>(left) + offset,
                                static_cast<const char*>(right) + offset, static_cast<char*>(out) + offset,
                                bytes);
  };
  const auto bytes = count * sizeof(Number);
  std::size_t offset = 0;
  for (; offset + 32 <= bytes; offset += 32) combine_at(offset, 32);
  for (; offset < bytes; offset += sizeof(Number)) combine_at(offset, sizeof(Number));
}

#if defined(__x86_64__)
template <class Number, Reduce How>
[[gnu::target("avx2")]] void combine_with_avx2(const void* left, const void* right, void* out,
                                               std::size_t count) {
  combine_arrays<Number, How>(left, right, out, count);
}
#endif

template <class Number, Reduce How>
Kernel fastest_kernel() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) return combine_with_avx2<Number, How>;
#endif
  return combine_arrays<Number, How>;
}

/// Only `min` and `max` mind the sign, and unsigned arithmetic wraps around.
template <class Number, class Wrapping = Number>
Kernel kernel_for(Reduce how) {
  using enum Reduce;
  if (how == sum) return fastest_kernel<Wrapping, sum>();
  if (how == product) return fastest_kernel<Wrapping, product>();
  if (how == min) return fastest_kernel<Number, min>();
  if (how == max) return fastest_kernel<Number, max>();
  if constexpr (std::is_integral_v<Number>) {
    if (how == bit_and) return fastest_kernel<Wrapping, bit_and>();
    if (how == bit_or) return fastest_kernel<Wrapping, bit_or>();
    return fastest_kernel<Wrapping, bit_xor>();
  }
  fail(Fault::invalid, "{} takes integers, not floating-point numbers",
       reduce_names.at(static_cast<int>(how)));
}

template <class Signed>
Kernel integer_kernel(Reduce how, Element element) {
  using Unsigned = std::make_unsigned_t<Signed>;
  return element.kind == Element::Kind::signed_integer ? kernel_for<Signed, Unsigned>(how)
                                                       : kernel_for<Unsigned>(how);
}

Kernel choose_kernel(Reduce how, Element element) {
  if (element.kind == Element::Kind::floating)
    return element.bytes == 4 ? kernel_for<float>(how) : kernel_for<double>(how);
  if (element.bytes == 1) return integer_kernel<std::int8_t>(how, element);
  if (element.bytes == 2) return integer_kernel<std::int16_t>(how, element);
  if (element.bytes == 4) return integer_kernel<std::int32_t>(how, element);
  return integer_kernel<std::int64_t>(how, element);
}

}  // namespace

Reduction Reduction::built_in(Reduce how, Element element) {
  const auto id = 1 + static_cast<int>(how) * element_kind_names.size() + static_cast<int>(element.kind);
  return {choose_kernel(how, element), static_cast<std::uint8_t>(id)};
}

std::string groups::describe_number(Element element) {
  return fmt::format("{}{}", element_kind_names.at(static_cast<std::size_t>(element.kind)),
                     8 * element.bytes);
}

std::string groups::describe_reduction(std::uint8_t id, std::uint8_t element_bytes) {
  if (id == 0) return fmt::format("a function of {}-byte values", element_bytes);
  const auto kinds = element_kind_names.size();
  if (id > reduce_names.size() * kinds) return "an unknown reduction";
  return fmt::format("{} of {}", reduce_names.at((id - 1) / kinds),
                     describe_number({static_cast<Element::Kind>((id - 1) % kinds), element_bytes}));
}

}  // namespace shoal
