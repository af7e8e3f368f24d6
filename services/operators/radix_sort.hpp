#pragma once

#include <limits>
#include <span>

#include "operators/sort_entry.hpp"

namespace shoal::operators {

inline constexpr std::size_t max_sort_entries = std::numeric_limits<std::uint32_t>::max();

/// Orders entries by their prefixes alone. `spare` has room for as many entries.
void radix_sort(std::span<SortEntry> entries, SortEntry* spare);

/// Calls `visit` with each run of two or more entries whose prefixes agree above their lowest `shift` bits.
template <class Visit>
void for_each_tie(std::span<SortEntry> entries, int shift, Visit visit) {
  for (std::size_t start = 0, end = 0; start < entries.size(); start = end) {
    const std::uint64_t top = entries[start].prefix >> shift;
    for (end = start + 1; end < entries.size() && entries[end].prefix >> shift == top;) ++end;
    if (end - start > 1) visit(entries.subspan(start, end - start));
  }
}

}  // namespace shoal::operators
