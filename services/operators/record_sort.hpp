#pragma once

#include <span>

#include "operators/order.hpp"
#include "operators/sort_entry.hpp"

namespace shoal::operators {

/// Puts entries in the order of their records, given each one's `order.prefix`. It overwrites the prefixes,
/// and for the time of the call takes as much memory again as the entries have. `order` is not reversed.
void sort_records(std::span<SortEntry> entries, const Order& order);

}  // namespace shoal::operators
