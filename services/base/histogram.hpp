#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/time.hpp"

namespace shoal {

/// Counts durations by their size.
struct Histogram {
  static constexpr auto bounds = [] {
    using namespace std::chrono_literals;
    return std::to_array<Duration>({10us, 30us, 100us, 300us, 1ms, 3ms, 10ms, 30ms, 100ms, 300ms, 1s, 3s, 10s,
                                    30s, 2min, 10min, 1h, 6h});
  }();

  /// Each has those up to its bound that no earlier one has. The last has no bound.
  std::array<std::uint64_t, bounds.size() + 1> counts{};
  /// As a `Duration`, the waits of a busy cluster would overflow.
  double sum_seconds = 0;

  void add(Duration duration) {
    ++counts.at(std::ranges::lower_bound(bounds, duration) - bounds.begin());
    sum_seconds += to_seconds(duration);
  }
};

}  // namespace shoal
