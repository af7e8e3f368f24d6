#pragma once

#include <cstddef>
#include <cstdint>
#include <random>

#include "operators/weighted.hpp"

namespace shoal::operators {

/// A sample keeps only this much of a record.
inline constexpr std::size_t max_sample_bytes = 4096;

/// A bounded, repeatable sample of a stream of unknown length. It keeps one text for about each `stride` of
/// weight, and thins itself out with a longer stride when it is full. Its weights add up to about the
/// stream's.
class Sample {
 public:
  Sample(std::size_t max_items, std::uint32_t seed) : max_items_(max_items), random_(seed + 1) {}

  void add(Weighted item) {
    if (skip(item.weight)) return;
    keep(item);
    while (full()) thin_out();
  }

  [[nodiscard]] const WeightedList& kept() const { return kept_; }

 private:
  /// An item as heavy as the stride is always kept, with its own weight.
  bool skip(std::uint64_t weight) {
    if (weight >= stride_ || weight > until_next_) return false;
    until_next_ -= weight;
    return true;
  }

  [[nodiscard]] bool full() const;
  void keep(Weighted item);
  void thin_out();

  std::size_t max_items_;
  std::minstd_rand random_;
  std::uint64_t stride_ = 1;
  /// The weight that is to pass before the next light item is kept.
  std::uint64_t until_next_ = 0;
  /// Where in its stride that is.
  std::uint64_t place_ = 0;
  std::size_t items_ = 0;
  WeightedList kept_;
};

}  // namespace shoal::operators
