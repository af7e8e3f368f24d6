#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>

#include "operators/order.hpp"
#include "operators/spill.hpp"

namespace shoal::operators {

/// Gives the records of the file's sorted runs to `next`, in order. Where the memory cannot hold a buffer for
/// every run, it first merges some into longer runs at the end of the file.
void merge_runs(SpillFile& file, std::deque<Extent> runs, const Order& order, std::uint64_t memory_bytes,
                std::size_t longest_record_bytes, Sink& next);

}  // namespace shoal::operators
