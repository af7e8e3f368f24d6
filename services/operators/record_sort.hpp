#pragma once

#include <span>

#include "operators/order.hpp"
#include "operators/sort_entry.hpp"

namespace shoal::operators {

/// Gives the entries' records to `next` in order, given each one's `order.prefix`. It overwrites the entries.
/// `spare` has room for as many.
void write_sorted(std::span<SortEntry> entries, SortEntry* spare, const Order& order, Sink& next);

}  // namespace shoal::operators
