// Sends each record to the range that the stage's boundaries give it.

#include <algorithm>
#include <limits>
#include <vector>

#include "base/error.hpp"
#include "operators/partitioner.hpp"
#include "operators/ranges.hpp"
#include "operators/steps.hpp"

namespace shoal::operators {
namespace {

class RangeRoute {
 public:
  RangeRoute(const RangeRule& rule, const TaskContext& context)
      : rule_(rule.for_task(context.input, partitions_of(context).count())),
        list_(context.refinement),
        bounds_(list_.items()),
        draw_(context.task * golden_step) {
    if (bounds_.size() >= partitions_of(context).count()) {
      fail(Fault::failed, "a range exchange has more boundaries than partitions");
    }
    prefixes_.reserve(bounds_.size() + 1);
    for (const Weighted& bound : bounds_) prefixes_.push_back(rule_.order.prefix(bound.text));
    prefixes_.push_back(std::numeric_limits<std::uint64_t>::max());
  }

  std::uint32_t operator()(std::string_view record) {
    const std::string_view text = rule_.compared_part(record);
    const std::uint64_t prefix = rule_.order.prefix(text);
    const std::size_t range = count_below(prefix);
    return static_cast<std::uint32_t>(prefixes_[range] == prefix ? break_tie(text, range) : range);
  }

 private:
  /// 2^32 over the golden ratio. Its multiples cover all shares evenly, however few are drawn.
  static constexpr std::uint32_t golden_step = 0x9E37'79B9;

  /// A binary search with no branch on the data, since each would be mispredicted half of the time.
  [[nodiscard]] std::size_t count_below(std::uint64_t prefix) const {
    std::size_t first = 0;
    for (std::size_t size = prefixes_.size(); size > 1; size -= size / 2) {
      first += static_cast<std::size_t>(prefixes_[first + size / 2 - 1] < prefix) * (size / 2);
    }
    return first;
  }

  /// For a text with the same prefix as the boundary `first`.
  std::size_t break_tie(std::string_view text, std::size_t first) {
    const std::uint64_t prefix = prefixes_[first];
    const std::size_t end = prefix == prefixes_.back() ? bounds_.size() : count_below(prefix + 1);
    draw_ += golden_step;
    const auto tied = std::span(bounds_).subspan(first, end - first);
    const auto above = std::ranges::partition_point(tied, [&](const Weighted& bound) {
      const std::strong_ordering order = rule_.order.compare(bound.text, text);
      return std::is_eq(order) ? bound.weight <= draw_ : std::is_lt(order);
    });
    return first + static_cast<std::size_t>(above - tied.begin());
  }

  RangeRule rule_;
  WeightedList list_;
  std::vector<Weighted> bounds_;
  /// Of each boundary, and then one that no prefix exceeds.
  std::vector<std::uint64_t> prefixes_;
  std::uint32_t draw_;
};

}  // namespace

Operator prepare_range_exchange(const Options& options) {
  return [rule = RangeRule::of(options)](const TaskContext& context, Sink& /*next*/) {
    return make_partitioner(context, RangeRoute(rule, context));
  };
}

}  // namespace shoal::operators
