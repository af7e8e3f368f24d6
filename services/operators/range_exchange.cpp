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
    shared_ = shared_start();
    prefixes_.reserve(bounds_.size() + 1);
    for (const Weighted& bound : bounds_) prefixes_.push_back(prefix_of(bound.text));
    prefixes_.push_back(max_prefix);
  }

  void operator()(Records batch, Targets& targets) {
    std::array<std::uint64_t, records::batch_records> prefixes;
    if (rule_.whole_records && shared_.empty()) {
      rule_.order.for_each_prefix(batch, [&](std::size_t i, std::uint64_t prefix) { prefixes[i] = prefix; });
    } else {
      for (std::size_t i = 0; i < batch.size(); ++i) prefixes[i] = prefix_of(rule_.compared_part(batch[i]));
    }
    count_below(std::span(prefixes).first(batch.size()), targets);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (prefixes_[targets[i]] == prefixes[i]) [[unlikely]] {
        targets[i] = break_tie(rule_.compared_part(batch[i]), targets[i]);
      }
    }
  }

 private:
  /// 2^32 over the golden ratio. Its multiples cover all shares evenly, however few are drawn.
  static constexpr std::uint32_t golden_step = 0x9E37'79B9;

  static constexpr std::uint64_t max_prefix = std::numeric_limits<std::uint64_t>::max();

  /// What the keys of all boundaries start with, if it is enough to leave their prefixes little to tell.
  [[nodiscard]] std::string_view shared_start() const {
    if (bounds_.empty() || rule_.order.numeric) return {};
    const std::string_view key = rule_.order.format.key_of(bounds_.front().text);
    const std::size_t size = shared_bytes(key, bounds_.back().text);
    return key.substr(0, size > prefix_text_bytes / 2 ? size : 0);
  }

  /// Orders texts as far as their first bytes after the shared start do.
  [[nodiscard]] std::uint64_t prefix_of(std::string_view text) const {
    const std::size_t same = shared_bytes(text, shared_);
    if (same == shared_.size()) return rule_.order.prefix(text.substr(same));
    return std::is_lt(rule_.order.compare(text, shared_)) ? 0 : max_prefix;
  }

  /// Binary searches for a whole batch, a level at a time. No step waits for the one before, and none
  /// branches on the data, which would be mispredicted half of the time.
  void count_below(std::span<const std::uint64_t> prefixes, Targets& counts) const {
    counts.fill(0);
    for (auto size = static_cast<std::uint32_t>(prefixes_.size()); size > 1; size -= size / 2) {
      const std::uint32_t half = size / 2;
      const std::uint64_t* middles = prefixes_.data() + half - 1;
      for (std::size_t i = 0; i < prefixes.size(); ++i) {
        counts[i] += half & -static_cast<std::uint32_t>(middles[counts[i]] < prefixes[i]);
      }
    }
  }

  /// For a text with the same prefix as the boundary `first`.
  std::uint32_t break_tie(std::string_view text, std::size_t first) {
    // A text that equals a boundary is likely to be a common one.
    if (equal_.empty() || equal_.front().text != text) {
      const auto later = std::span(prefixes_).first(bounds_.size()).subspan(first);
      const auto count =
          static_cast<std::size_t>(std::ranges::upper_bound(later, prefixes_[first]) - later.begin());
      const auto tied = std::span<const Weighted>(bounds_).subspan(first, count);
      const auto above = std::ranges::partition_point(
          tied, [&](const Weighted& bound) { return std::is_lt(rule_.order.compare(bound.text, text)); });
      equal_ = {above, std::partition_point(above, tied.end(),
                                            [&](const Weighted& bound) { return bound.text == text; })};
    }
    draw_ += golden_step;
    const auto below = std::ranges::upper_bound(equal_, draw_, {}, &Weighted::weight) - equal_.begin();
    return static_cast<std::uint32_t>(equal_.data() - bounds_.data() + below);
  }

  RangeRule rule_;
  WeightedList list_;
  std::vector<Weighted> bounds_;
  std::string_view shared_;
  /// Of each boundary, and then one that no prefix exceeds.
  std::vector<std::uint64_t> prefixes_;
  std::span<const Weighted>
      equal_;  ///< The boundaries that equalled the last tied text, or where they would lie.
  std::uint32_t draw_;
};

}  // namespace

Operator prepare_range_exchange(const Options& options) {
  return [rule = RangeRule::of(options)](const TaskContext& context, Sink& /*next*/) {
    return make_partitioner(context, RangeRoute(rule, context));
  };
}

}  // namespace shoal::operators
