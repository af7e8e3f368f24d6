#pragma once

#include <limits>
#include <span>

#include "operators/sort_entry.hpp"

namespace shoal::operators {

inline constexpr std::size_t max_sort_entries = std::numeric_limits<std::uint32_t>::max();

/// Orders entries by their prefixes alone. `spare` has room for as many entries.
void radix_sort(std::span<SortEntry> entries, SortEntry* spare);

}  // namespace shoal::operators
