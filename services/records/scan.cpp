#include "records/scan.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "base/utf8.hpp"
#include "records/lanes.hpp"

namespace shoal::records {
namespace {

// An instruction set supplies two steps, and each search is written once on top of them:
//   in_range(bytes, range)       one bit for each of 64 bytes that is in the range
//   list_bits(bits, base, out)   writes `base` plus the index of each bit, and perhaps more after them
constexpr std::size_t step_bytes = 64;
static_assert(step_bytes <= padding_bytes);

struct Portable {
  static std::uint64_t in_range(const char* bytes, ByteRange range) {
    constexpr Bytes16 weights{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    constexpr std::uint64_t sum_bytes = 0x0101010101010101;
    std::uint64_t bits = 0;
#pragma GCC unroll 4
    for (std::size_t at = 0; at < step_bytes; at += sizeof(Bytes16)) {
      const auto hits = std::bit_cast<Bytes16>(load<Bytes16>(bytes + at) - range.low <= range.span);
      const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(hits & weights);
      bits |= ((low * sum_bytes >> 56) | (high * sum_bytes >> 56 << 8)) << at;
    }
    return bits;
  }

  /// Writes in groups, because a branch for each bit would be mispredicted. The first is short, since most
  /// lines are long enough that a step has at most two ends.
  static void list_bits(std::uint64_t bits, std::size_t base, std::uint16_t* out) {
    // With this bit no word is zero, for which the compiler would add a branch.
    constexpr std::uint64_t top = std::uint64_t{1} << 63;
    const auto list_group = [&]<std::size_t... index>(std::index_sequence<index...>) {
      ((out[index] =
            static_cast<std::uint16_t>(base + static_cast<std::size_t>(std::countr_zero(bits | top))),
        bits &= bits - 1),
       ...);
      out += sizeof...(index);
    };
    list_group(std::make_index_sequence<2>());
    while (bits != 0) list_group(std::make_index_sequence<8>());
  }
};

/// The bits of the step at `at` that lie before `size`.
std::uint64_t bits_before(std::size_t size, std::size_t at) {
  return size - at >= step_bytes ? ~std::uint64_t{0} : (std::uint64_t{1} << (size - at)) - 1;
}

template <class Steps, class Mark>
std::size_t list_marks(std::string_view window, Offsets& found, Mark mark) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < window.size(); at += step_bytes) {
    // The hardware's own prefetcher stops at the end of each page.
    __builtin_prefetch(window.data() + at + window_bytes);
    const std::uint64_t bits = mark(window.data() + at) & bits_before(window.size(), at);
    Steps::list_bits(bits, at, found.data() + count);
    count += static_cast<std::size_t>(std::popcount(bits));
  }
  return count;
}

template <class Steps>
std::uint64_t equal_to(const char* bytes, char byte) {
  return Steps::in_range(bytes, {.low = static_cast<std::uint8_t>(byte)});
}

template <class Steps>
std::uint64_t in_ranges(const char* bytes, std::span<const ByteRange> ranges) {
  std::uint64_t members = 0;
  for (const ByteRange range : ranges) members |= Steps::in_range(bytes, range);
  return members;
}

template <class Steps>
std::size_t find_bytes(std::string_view window, char byte, Offsets& found) {
  return list_marks<Steps>(window, found, [&](const char* bytes) { return equal_to<Steps>(bytes, byte); });
}

template <class Steps>
std::size_t mark_bytes(std::string_view window, char byte, Marks& marks) {
  std::size_t words = 0;
  for (std::size_t at = 0; at < window.size(); at += step_bytes) {
    marks[words++] = equal_to<Steps>(window.data() + at, byte);
  }
  if (words != 0) marks[words - 1] &= bits_before(window.size(), (words - 1) * step_bytes);
  return words;
}

template <class Steps>
std::size_t find_edges(std::string_view window, const ByteSet& set, bool inside, Offsets& found) {
  std::uint64_t carry = inside ? 1 : 0;
  return list_marks<Steps>(window, found, [&carry, ranges = std::span(set)](const char* bytes) {
    const std::uint64_t members = in_ranges<Steps>(bytes, ranges);
    const std::uint64_t edges = members ^ (members << 1 | carry);
    carry = members >> 63;
    return edges;
  });
}

template <class Steps>
std::size_t find_line_start(std::string_view text, const ByteSet& set) {
  const std::span ranges(set);
  std::uint64_t carry = 1;
  for (std::size_t at = 0; at < text.size(); at += step_bytes) {
    const std::uint64_t line_feeds = equal_to<Steps>(text.data() + at, '\n');
    const std::uint64_t starts =
        (line_feeds << 1 | std::exchange(carry, line_feeds >> 63)) & bits_before(text.size(), at);
    const std::uint64_t found = starts & in_ranges<Steps>(text.data() + at, ranges);
    if (found != 0) return at + static_cast<std::size_t>(std::countr_zero(found));
  }
  return std::string_view::npos;
}

/// Compares in full only where the needle's first, middle and last bytes all match.
template <class Steps>
std::size_t find_text(std::string_view text, std::string_view needle) {
  if (needle.empty() || needle.size() > text.size()) return text.find(needle);
  const std::size_t last = needle.size() - 1;
  const std::size_t starts = text.size() - last;
  for (std::size_t at = 0; at < starts; at += step_bytes) {
    const char* bytes = text.data() + at;
    __builtin_prefetch(bytes + window_bytes);
    std::uint64_t candidates = equal_to<Steps>(bytes, needle[0]) &
                               equal_to<Steps>(bytes + last / 2, needle[last / 2]) &
                               equal_to<Steps>(bytes + last, needle[last]) & bits_before(starts, at);
    for (; candidates != 0; candidates &= candidates - 1) {
      const auto offset = static_cast<std::size_t>(std::countr_zero(candidates));
      if (needle.size() <= 3 || std::memcmp(bytes + offset, needle.data(), needle.size()) == 0)
        return at + offset;
    }
  }
  return std::string_view::npos;
}

#if defined(__x86_64__)
#define SHOAL_AVX2 gnu::target("avx2,bmi,bmi2,popcnt")
#define SHOAL_AVX512 gnu::target("avx512bw,avx512vbmi2,bmi,bmi2,popcnt")

struct Avx2 : Portable {
  [[SHOAL_AVX2]] static std::uint64_t in_range(const char* bytes, ByteRange range) {
    return half_in_range(bytes, range) | half_in_range(bytes + 32, range) << 32;
  }

  [[SHOAL_AVX2]] static std::uint64_t half_in_range(const char* bytes, ByteRange range) {
    const __m256i above = _mm256_sub_epi8(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes)),
                                          _mm256_set1_epi8(static_cast<char>(range.low)));
    const __m256i capped = _mm256_min_epu8(above, _mm256_set1_epi8(static_cast<char>(range.span)));
    return static_cast<std::uint32_t>(_mm256_movemask_epi8(_mm256_cmpeq_epi8(above, capped)));
  }

  /// Compiles a search, and all that it calls, for this instruction set.
  template <auto search, class... Args>
  [[SHOAL_AVX2, gnu::flatten]] static std::size_t run(Args... args) {
    return search(args...);
  }
};

struct Avx512 {
  [[SHOAL_AVX512]] static std::uint64_t in_range(const char* bytes, ByteRange range) {
    const __m512i above =
        _mm512_sub_epi8(_mm512_loadu_si512(bytes), _mm512_set1_epi8(static_cast<char>(range.low)));
    return _mm512_cmple_epu8_mask(above, _mm512_set1_epi8(static_cast<char>(range.span)));
  }

  [[SHOAL_AVX512]] static void list_bits(std::uint64_t bits, std::size_t base, std::uint16_t* out) {
    static constexpr auto indexes = [] {
      std::array<std::uint8_t, step_bytes> result{};
      std::iota(result.begin(), result.end(), 0);
      return result;
    }();
    const __m512i found = _mm512_maskz_compress_epi8(bits, _mm512_loadu_si512(indexes.data()));
    store_offsets(_mm512_maskz_extracti64x4_epi64(0xF, found, 0), base, out);
    if (std::popcount(bits) > 32)
      store_offsets(_mm512_maskz_extracti64x4_epi64(0xF, found, 1), base, out + 32);
  }

  [[SHOAL_AVX512]] static void store_offsets(__m256i indexes, std::size_t base, std::uint16_t* out) {
    _mm512_storeu_si512(
        out, _mm512_add_epi16(_mm512_cvtepu8_epi16(indexes), _mm512_set1_epi16(static_cast<short>(base))));
  }

  template <auto search, class... Args>
  [[SHOAL_AVX512, gnu::flatten]] static std::size_t run(Args... args) {
    return search(args...);
  }
};

template <class Steps>
Scanner scanner_for(std::string_view name) {
  return {name,
          Steps::template run<find_bytes<Steps>>,
          Steps::template run<mark_bytes<Steps>>,
          Steps::template run<find_edges<Steps>>,
          Steps::template run<find_line_start<Steps>>,
          Steps::template run<find_text<Steps>>};
}
#endif

std::vector<Scanner> detect_scanners() {
  std::vector<Scanner> scanners;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi2")) {
      scanners.push_back(scanner_for<Avx512>("avx512"));
    }
    scanners.push_back(scanner_for<Avx2>("avx2"));
  }
#endif
  scanners.push_back({"portable", find_bytes<Portable>, mark_bytes<Portable>, find_edges<Portable>,
                      find_line_start<Portable>, find_text<Portable>});
  return scanners;
}

}  // namespace

ByteSet byte_set_of(const std::bitset<256>& members) {
  ByteSet set;
  for (std::size_t byte = 0; byte < members.size(); ++byte) {
    if (!members[byte]) continue;
    if (byte > 0 && members[byte - 1]) {
      ++set.back().span;
    } else {
      set.push_back({.low = static_cast<std::uint8_t>(byte)});
    }
  }
  return set;
}

bool is_padded_utf8(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t ascii = first_lane(load<Bytes16>(text.data() + at) >= 0x80);
    if (ascii == sizeof(Bytes16)) [[likely]] {
      at += sizeof(Bytes16);
      continue;
    }
    at += ascii;
    while (at < text.size() && static_cast<unsigned char>(text[at]) >= 0x80) {
      const Character character = first_character(text.substr(at));
      if (character.stray()) return false;
      at += character.bytes;
    }
  }
  return true;
}

std::span<const Scanner> supported_scanners() {
  static const std::vector<Scanner> scanners = detect_scanners();
  return scanners;
}

}  // namespace shoal::records
