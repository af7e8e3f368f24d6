#include "groups/caches.hpp"

#include <algorithm>
#include <chrono>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace shoal::groups {

#if defined(__x86_64__)

namespace {

constexpr std::size_t cache_line_bytes = 64;
/// A line takes about 25 ns within a die, and over 100 ns between dies.
constexpr std::chrono::nanoseconds far_latency{65};

bool can_bypass_caches() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("clflushopt"); }

/// The figures are those of AMD's Zen processors. On others a slow line says nothing about what helps.
bool has_dies() { return __builtin_cpu_is("amd") && can_bypass_caches(); }

/// Returns how much it has copied.
[[gnu::target("avx2")]] std::size_t stream_vectors(std::span<const char> from, char* to) {
  std::size_t done = 0;
  for (; done + sizeof(__m256i) <= from.size(); done += sizeof(__m256i)) {
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + done),
                        _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from.data() + done)));
  }
  _mm_sfence();
  return done;
}

[[gnu::target("clflushopt")]] void flush_lines(std::span<const char> bytes) {
  for (std::size_t offset = 0; offset < bytes.size(); offset += cache_line_bytes)
    _mm_clflushopt(const_cast<char*>(bytes.data() + offset));
}

}  // namespace

void Distance::sample(const std::atomic<std::uint32_t>& line) {
  if (!has_dies()) return;
  const auto now = [] {
    _mm_lfence();
    const auto time = std::chrono::steady_clock::now();
    _mm_lfence();
    return time;
  };
  const auto first = now();
  const auto second = now();
  static_cast<void>(line.load());
  const auto latency = (now() - second) - (second - first);
  votes_ = std::clamp(votes_ + (latency > far_latency ? 1 : -1), 0, max_votes);
}

void copy_past_caches(std::span<const char> from, char* to) {
  auto done = std::min(from.size(), -reinterpret_cast<std::uintptr_t>(to) % cache_line_bytes);
  std::copy_n(from.data(), done, to);
  if (can_bypass_caches()) done += stream_vectors(from.subspan(done), to + done);
  std::copy_n(from.data() + done, from.size() - done, to + done);
}

void evict(std::span<const char> bytes) {
  if (can_bypass_caches()) flush_lines(bytes);
}

#else

void Distance::sample(const std::atomic<std::uint32_t>& /*line*/) {}
void copy_past_caches(std::span<const char> from, char* to) { std::copy_n(from.data(), from.size(), to); }
void evict(std::span<const char> /*bytes*/) {}

#endif

}  // namespace shoal::groups
