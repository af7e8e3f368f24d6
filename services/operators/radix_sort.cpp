#include "operators/radix_sort.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

namespace shoal::operators {
namespace {

/// Fewer than this are not worth a table of counts.
constexpr std::size_t few_entries = 40;
/// This many, and as many spare ones, fit the second-level cache.
constexpr std::size_t cached_entries = 16384;

/// Some neighbouring bits of the prefixes, and how many entries have each of their values.
template <int bits>
class Digit {
 public:
  void count(std::span<const SortEntry> entries, int shift) {
    shift_ = shift;
    counts_.fill(0);
    for (const SortEntry& entry : entries) ++counts_[value_of(entry, shift)];
  }

  /// The chance that two of the entries have the same value.
  [[nodiscard]] double tie_chance(std::size_t entries) const {
    const std::uint32_t pairs = std::inner_product(counts_.begin(), counts_.end(), counts_.begin(), 0U);
    return static_cast<double>(pairs) / static_cast<double>(entries * entries);
  }

  /// Orders the entries by this digit, stably. Returns where the entries of each value end.
  std::span<const std::uint32_t> distribute(std::span<const SortEntry> entries, SortEntry* to) {
    std::exclusive_scan(counts_.begin(), counts_.end(), counts_.begin(), 0U);
    const int shift = shift_;
    for (const SortEntry& entry : entries) to[counts_[value_of(entry, shift)]++] = entry;
    return counts_;
  }

 private:
  static std::size_t value_of(const SortEntry& entry, int shift) {
    return entry.prefix >> shift & ((1U << bits) - 1);
  }

  int shift_;
  std::array<std::uint32_t, 1U << bits> counts_;
};

void insertion_sort(std::span<SortEntry> entries) {
  for (std::size_t i = 1; i < entries.size(); ++i) {
    const SortEntry entry = entries[i];
    std::size_t to = i;
    for (; to > 0 && entries[to - 1].prefix > entry.prefix; --to) entries[to] = entries[to - 1];
    entries[to] = entry;
  }
}

std::uint64_t varying_bits(std::span<const SortEntry> entries) {
  std::uint64_t varying = 0;
  for (const SortEntry& entry : entries) varying |= entry.prefix ^ entries.front().prefix;
  return varying;
}

/// Calls `visit` with each run of two or more entries whose prefixes agree above their lowest `shift` bits.
template <class Visit>
void for_each_tie(std::span<SortEntry> entries, int shift, Visit visit) {
  for (std::size_t start = 0, end = 0; start < entries.size(); start = end) {
    const std::uint64_t top = entries[start].prefix >> shift;
    for (end = start + 1; end < entries.size() && entries[end].prefix >> shift == top;) ++end;
    if (end - start > 1) visit(entries.subspan(start, end - start));
  }
}

/// The shift of the digit that starts at the highest varying bit.
int top_shift(std::uint64_t varying, int bits) { return std::max(0, 64 - std::countl_zero(varying) - bits); }

/// Divides entries that exceed the cache by their top digit, and sorts each part while it is cached.
void sort_from_top(std::span<SortEntry> entries, SortEntry* spare, std::uint64_t varying) {
  constexpr int bits = 11;
  Digit<bits> digit;
  digit.count(entries, top_shift(varying, bits));
  std::size_t start = 0;
  for (const std::size_t end : digit.distribute(entries, spare)) {
    std::copy(spare + start, spare + end, entries.data() + start);
    radix_sort(entries.subspan(start, end - start), spare + start);
    start = end;
  }
}

/// Sorts by as many top digits as it takes to tell most entries apart, the lowest of them first. That suits
/// any alphabet, and no branch depends on the data. The few ties that remain are sorted afterwards.
void sort_from_bottom(std::span<SortEntry> entries, SortEntry* spare, std::uint64_t varying) {
  constexpr int bits = 8;
  constexpr double tolerated_ties_per_entry = 0.1;
  std::array<Digit<bits>, 64 / bits> digits;
  std::size_t used = 0;
  int shift = 0;
  for (auto ties = static_cast<double>(entries.size()); varying != 0 && ties > tolerated_ties_per_entry;) {
    shift = top_shift(varying, bits);
    varying &= (std::uint64_t{1} << shift) - 1;
    digits[used].count(entries, shift);
    ties *= digits[used++].tie_chance(entries.size());
  }

  SortEntry* from = entries.data();
  for (SortEntry* to = spare; used > 0; std::swap(from, to))
    digits[--used].distribute({from, entries.size()}, to);
  if (from == spare) std::copy_n(spare, entries.size(), entries.data());
  if (varying == 0) return;

  for_each_tie(entries, shift, [spare](std::span<SortEntry> tie) { radix_sort(tie, spare); });
}

}  // namespace

void radix_sort(std::span<SortEntry> entries, SortEntry* spare) {
  if (entries.size() < few_entries) {
    insertion_sort(entries);
    return;
  }
  // This stops at once on most inputs, and spares every pass where prefixes are in order or all equal.
  if (std::ranges::is_sorted(entries, {}, &SortEntry::prefix)) return;
  (entries.size() > cached_entries ? sort_from_top : sort_from_bottom)(entries, spare, varying_bits(entries));
}

}  // namespace shoal::operators
