#include "operators/summary.hpp"

#include <array>
#include <cmath>
#include <type_traits>

#include "records/lanes.hpp"
#include "records/scan.hpp"

namespace shoal::operators {
namespace {

template <std::size_t bytes>
using UnsignedOf =
    std::conditional_t<bytes == 1, std::uint8_t,
                       std::conditional_t<bytes == 2, std::uint16_t,
                                          std::conditional_t<bytes == 4, std::uint32_t, std::uint64_t>>>;

template <class Number, std::size_t bytes>
using Resized = std::conditional_t<
    std::is_floating_point_v<Number>, double,
    std::conditional_t<std::is_signed_v<Number>, std::make_signed_t<UnsignedOf<bytes>>, UnsignedOf<bytes>>>;

/// Sums up a piece of numbers in the machine's byte order. The loop keeps a total for each lane of a vector,
/// which lets the compiler use one, and is as exact as a plain loop.
template <class Number>
Summary summarize_piece(std::string_view bytes) {
  constexpr bool floating = std::is_floating_point_v<Number>;
  constexpr std::size_t lanes = 64 / sizeof(Number);
  // Twice the width holds the sum of a piece. A 64-bit sum wraps, and that of the high halves says how often.
  using Wide = Resized<Number, sizeof(Number) == 1 ? 4 : 2 * sizeof(Number)>;
  using Total = std::conditional_t<!floating && sizeof(Number) == 8, std::uint64_t, Wide>;
  constexpr bool wraps = !floating && sizeof(Number) == 8;
  using Limits = std::numeric_limits<Number>;

  std::array<Total, lanes> sums{};
  std::array<Wide, lanes> high_sums{};
  std::array<Number, lanes> mins;
  std::array<Number, lanes> maxes;
  mins.fill(floating ? Limits::infinity() : Limits::max());
  maxes.fill(floating ? -Limits::infinity() : Limits::lowest());
  const auto add = [&](std::size_t lane, const char* from) {
    const auto number = records::load<Number>(from);
    sums[lane] += number;
    if constexpr (wraps) high_sums[lane] += number >> 32;
    mins[lane] = number < mins[lane] ? number : mins[lane];
    maxes[lane] = number > maxes[lane] ? number : maxes[lane];
  };
  std::size_t at = 0;
  // The totals live in memory, so each takes four cache lines between its load and its store.
  for (; at + 256 <= bytes.size(); at += 256) {
    // The hardware's own prefetcher stops at the end of each page.
    for (std::size_t line = 0; line < 256; line += 64) __builtin_prefetch(bytes.data() + at + line + 4096);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const char* first = bytes.data() + at + lane * sizeof(Number);
      add(lane, first);
      add(lane, first + 64);
      add(lane, first + 128);
      add(lane, first + 192);
    }
  }
  for (; at < bytes.size(); at += sizeof(Number)) add(0, bytes.data() + at);

  Summary summary{.count = bytes.size() / sizeof(Number),
                  .min = static_cast<long double>(std::ranges::min(mins)),
                  .max = static_cast<long double>(std::ranges::max(maxes)),
                  .floating = floating};
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    if constexpr (floating) {
      summary.floating_sum += sums[lane];
    } else if constexpr (wraps) {
      const std::uint64_t low_sum = sums[lane] - (static_cast<std::uint64_t>(high_sums[lane]) << 32);
      summary.integer_sum += Int128{high_sums[lane]} * (Int128{1} << 32) + low_sum;
    } else {
      summary.integer_sum += sums[lane];
    }
  }
  if constexpr (floating) {
    // Infinities of both signs make a NaN too.
    for (at = 0; std::isnan(summary.floating_sum) && !summary.has_nan && at < bytes.size();
         at += sizeof(Number)) {
      summary.has_nan = std::isnan(records::load<Number>(bytes.data() + at));
    }
  }
  return summary;
}

template <class Number>
Summary summarize_stored(std::string_view bytes, bool big_endian, char* scratch) {
  if (big_endian) {
    using Bits = UnsignedOf<sizeof(Number)>;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(Number)) {
      const std::uint64_t swapped = __builtin_bswap64(records::load<Bits>(bytes.data() + at));
      records::store(scratch + at, static_cast<Bits>(swapped >> (64 - 8 * sizeof(Number))));
    }
    bytes = {scratch, bytes.size()};
  }
  return summarize_piece<Number>(bytes);
}

#if defined(__x86_64__)
template <class Number>
[[gnu::target("avx512bw,avx512dq,avx512vl"), gnu::flatten]] Summary summarize_with_avx512(
    std::string_view bytes, bool big_endian, char* scratch) {
  return summarize_stored<Number>(bytes, big_endian, scratch);
}

template <class Number>
[[gnu::target("avx2"), gnu::flatten]] Summary summarize_with_avx2(std::string_view bytes, bool big_endian,
                                                                  char* scratch) {
  return summarize_stored<Number>(bytes, big_endian, scratch);
}
#endif

template <class Number>
Summarizer fastest_summarizer() {
#if defined(__x86_64__)
  if (records::scanner().name == "avx512") return summarize_with_avx512<Number>;
  if (records::scanner().name == "avx2") return summarize_with_avx2<Number>;
#endif
  return summarize_stored<Number>;
}

template <class Signed>
Summarizer integer_summarizer(Element element) {
  return element.kind == Element::Kind::signed_integer ? fastest_summarizer<Signed>()
                                                       : fastest_summarizer<std::make_unsigned_t<Signed>>();
}

}  // namespace

Summarizer summarizer_of(Element element) {
  if (element.kind == Element::Kind::floating) {
    return element.bytes == 4 ? fastest_summarizer<float>() : fastest_summarizer<double>();
  }
  if (element.bytes == 1) return integer_summarizer<std::int8_t>(element);
  if (element.bytes == 2) return integer_summarizer<std::int16_t>(element);
  if (element.bytes == 4) return integer_summarizer<std::int32_t>(element);
  return integer_summarizer<std::int64_t>(element);
}

}  // namespace shoal::operators
