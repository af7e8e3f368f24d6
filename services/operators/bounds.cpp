// Chooses the boundaries of a range exchange from samples.

#include <algorithm>
#include <span>
#include <vector>

#include "operators/numeral.hpp"
#include "operators/partitioner.hpp"
#include "operators/ranges.hpp"
#include "operators/steps.hpp"

namespace shoal::operators {
namespace {

/// The samples in order, with equal ones joined into one.
std::vector<Weighted> distinct_in_order(std::vector<Weighted> samples, const RangeRule& rule) {
  std::vector<std::pair<std::uint64_t, const Weighted*>> by_prefix;
  by_prefix.reserve(samples.size());
  for (Weighted& sample : samples) {
    sample.text = rule.compared_part(sample.text).substr(0, rule.max_boundary_bytes);
    by_prefix.emplace_back(rule.order.prefix(sample.text), &sample);
  }
  std::ranges::sort(by_prefix, [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first
                              : std::is_lt(rule.order.compare(a.second->text, b.second->text));
  });
  std::vector<Weighted> distinct;
  for (const auto& [prefix, sample] : by_prefix) {
    if (distinct.empty() || distinct.back().text != sample->text) distinct.push_back({sample->text});
    distinct.back().weight += sample->weight;
  }
  return distinct;
}

std::uint64_t total_weight(std::span<const Weighted> samples) {
  std::uint64_t total = 0;
  for (const Weighted& sample : samples) total += sample.weight;
  return total;
}

/// Cuts at equal weights, through the middle of equal records if need be.
WeightedList even_bounds(std::span<const Weighted> samples, std::uint32_t ranges) {
  // Weights are multiplied by `ranges`, so that every cut falls on a whole number.
  const Uint128 range_weight = total_weight(samples);
  WeightedList bounds;
  std::uint32_t cut = 1;
  Uint128 before = 0;
  for (const Weighted& sample : samples) {
    const Uint128 weight = Uint128{sample.weight} * ranges;
    for (; cut < ranges && cut * range_weight <= before + weight; ++cut) {
      bounds.add(
          {sample.text, static_cast<std::uint64_t>((cut * range_weight - before) * whole_share / weight)});
    }
    before += weight;
  }
  return bounds;
}

/// The keys that start a new range, if each range is filled up to `capacity`. A heavier key is alone in one.
std::vector<std::size_t> range_starts(std::span<const Weighted> keys, std::uint64_t capacity) {
  std::vector<std::size_t> starts;
  std::uint64_t load = 0;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (i > 0 && load + keys[i].weight > capacity) {
      starts.push_back(i);
      load = 0;
    }
    load += keys[i].weight;
  }
  return starts;
}

/// Cuts only between keys, with the least capacity for which the ranges suffice.
WeightedList whole_key_bounds(std::span<const Weighted> keys, std::uint32_t ranges) {
  std::uint64_t capacity = 0;
  for (std::uint64_t enough = total_weight(keys); capacity < enough;) {
    const std::uint64_t middle = capacity + (enough - capacity) / 2;
    if (range_starts(keys, middle).size() < ranges) {
      enough = middle;
    } else {
      capacity = middle + 1;
    }
  }
  WeightedList bounds;
  for (const std::size_t start : range_starts(keys, capacity)) {
    // The cut hugs the heavier neighbour, so that keys which the sample missed go to the other.
    const Weighted& below = keys[start - 1];
    const Weighted& above = keys[start];
    bounds.add(below.weight > above.weight ? Weighted{below.text, whole_share} : Weighted{above.text, 0});
  }
  return bounds;
}

/// Takes records from evenly spread offsets in files. A long record is the likelier to be hit, so they all
/// count the same.
class BoundsFromRecords : public Sink {
 public:
  BoundsFromRecords(const RangeRule& rule, const TaskContext& context, Sink& next)
      : Sink(context.input),
        ranges_(partitions_of(context).count()),
        rule_(rule.for_task(context.input, ranges_)),
        next_(next),
        sample_(std::clamp<std::size_t>(64 * std::size_t{ranges_}, 1 << 15, 1 << 17), /*seed=*/0) {}

  void put(Records records) final {
    for (const std::string_view record : records) add({record, 1});
  }

  void finish() final {
    const std::vector<Weighted> samples = distinct_in_order(sample_.kept().items(), rule_);
    const WeightedList bounds = (rule_.whole_records ? even_bounds : whole_key_bounds)(samples, ranges_);
    next_.put_bytes(bounds.bytes());
  }

 protected:
  void add(Weighted sample) { sample_.add(sample); }

 private:
  std::uint32_t ranges_;
  RangeRule rule_;
  Sink& next_;
  Sample sample_;
};

/// Takes the message of one `sample` step in each block.
class BoundsFromSamples final : public BoundsFromRecords {
 public:
  using BoundsFromRecords::BoundsFromRecords;

  void put_block(const Block& block) override {
    const WeightedList message(block.bytes);
    for (const Weighted& sample : message.items()) add(sample);
  }
};

template <class Step>
Operator choosing_bounds(const Options& options) {
  return [rule = RangeRule::of(options)](const TaskContext& context, Sink& next) {
    return std::make_unique<Step>(rule, context, next);
  };
}

}  // namespace

Operator prepare_bounds_from_samples(const Options& options) {
  return choosing_bounds<BoundsFromSamples>(options);
}
Operator prepare_bounds_from_records(const Options& options) {
  return choosing_bounds<BoundsFromRecords>(options);
}

}  // namespace shoal::operators
