#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/units.hpp"
#include "operators/order.hpp"
#include "operators/sample.hpp"
#include "shoal/options.hpp"

/// What the task that chooses a range exchange's boundaries and the tasks that apply them agree on.
///
/// The boundaries are a `WeightedList` in order, and boundary i lies between ranges i and i + 1. Its weight
/// is the share of the records equal to it that go below it, out of `whole_share`.
namespace shoal::operators {

inline constexpr std::uint64_t whole_share = std::uint64_t{1} << 32;

struct RangeRule {
  Order order;
  /// If so, records are compared whole, and equal ones may be parted. Otherwise a key is never split.
  bool whole_records = false;
  /// Boundaries are cut to this size, so that all of them together stay small.
  std::size_t max_boundary_bytes = max_sample_bytes;

  static RangeRule of(const Options& options) {
    return {.order = Order::of(options), .whole_records = flag_option(options, "whole_records")};
  }

  [[nodiscard]] RangeRule for_task(RecordFormat format, std::uint32_t ranges) const {
    return {order.for_format(format), whole_records,
            std::min<std::size_t>(4 * mib / ranges, max_sample_bytes)};
  }

  /// What of a record is compared with the boundaries. A key is cut as they are, so that it can equal one.
  [[nodiscard]] std::string_view compared_part(std::string_view record) const {
    return whole_records ? record : order.format.key_of(record).substr(0, max_boundary_bytes);
  }
};

}  // namespace shoal::operators
