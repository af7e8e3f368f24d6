#include "operators/sample.hpp"

#include <algorithm>
#include <utility>

#include "operators/partitioner.hpp"
#include "operators/steps.hpp"
#include "records/pack.hpp"

namespace shoal::operators {
namespace {

/// Passes all records to partition 0, and a sample of them, weighted by size, to partition 1.
class Sampler final : public Sink {
 public:
  explicit Sampler(const TaskContext& context)
      : Sink(context.input),
        partitions_(partitions_of(context)),
        sample_(std::max(least_samples_per_task, samples_per_stage / context.tasks), context.task) {}

  void put(Records records) override {
    observe(records);
    partitions_.put(records);
  }

  void put_block(const Block& block) override {
    records::for_each_batch(block.bytes, format(), [this](Records batch) { observe(batch); });
    partitions_.put_block(block);
  }

  void finish() override {
    if (const std::string_view bytes = sample_.kept().bytes(); !bytes.empty())
      partitions_.put_message(1, bytes);
  }

 private:
  static constexpr std::size_t samples_per_stage = 16384;
  static constexpr std::size_t least_samples_per_task = 64;

  void observe(Records records) {
    for (const std::string_view record : records)
      sample_.add({record, records::packed_size(record, format())});
  }

  Partitions& partitions_;
  Sample sample_;
};

}  // namespace

bool Sample::full() const {
  constexpr std::size_t mean_item_bytes = 256;
  return items_ > max_items_ || kept_.bytes().size() > max_items_ * mean_item_bytes;
}

void Sample::keep(Weighted item) {
  if (item.weight < stride_) {
    // A random place in each stride, so that data with a period cannot fall in step with the sample.
    const std::uint64_t next_place = stride_ * (random_() % 1024) / 1024;
    const std::uint64_t until_next = until_next_ + (stride_ - place_) + next_place;
    until_next_ = until_next - std::min(until_next, item.weight);
    place_ = next_place;
    item.weight = stride_;
  }
  kept_.add({item.text.substr(0, max_sample_bytes), item.weight});
  ++items_;
}

void Sample::thin_out() {
  const WeightedList before = std::exchange(kept_, {});
  const std::vector<Weighted> items = before.items();
  std::uint64_t total = 0;
  for (const Weighted& item : items) total += item.weight;
  stride_ = std::max(2 * stride_, total / items.size());
  until_next_ = place_ = stride_ / 2;
  items_ = 0;
  for (const Weighted& item : items) {
    if (!skip(item.weight)) keep(item);
  }
}

Operator prepare_sample(const Options& /*options*/) {
  return [](const TaskContext& context, Sink& /*next*/) { return std::make_unique<Sampler>(context); };
}

}  // namespace shoal::operators
