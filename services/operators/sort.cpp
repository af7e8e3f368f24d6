// `sort`: one task's records in order, in memory if they fit, and otherwise through sorted runs on disk.

#include <optional>

#include "operators/merge.hpp"
#include "operators/sort_run.hpp"
#include "operators/steps.hpp"
#include "records/cursor.hpp"

namespace shoal::operators {
namespace {

class Sorter final : public Sink {
 public:
  Sorter(const Order& order, const TaskContext& context, SortSpace& space, Sink& next)
      : Sink(context.input),
        order_(order),
        context_(context),
        next_(next),
        run_(order, context.memory_bytes, space) {}

  void put(Records records) override { add(records, nullptr); }

  void put_block(const Block& block) override {
    records::for_each_batch(block.bytes, format(), [&](Records batch) { add(batch, block.owner); });
  }

  void finish() override {
    if (!file_) {
      run_.drain(next_);
      return;
    }
    spill_run();
    merge_runs(*file_, std::move(spilled_), order_, context_.memory_bytes, run_.longest_record_bytes(),
               next_);
    file_.reset();
  }

 private:
  void add(Records records, const std::shared_ptr<const void>& owner) {
    while (true) {
      records = records.subspan(run_.add(records, owner));
      if (records.empty()) return;
      spill_run();
    }
  }

  void spill_run() {
    if (!file_) file_.emplace(context_, format());
    const std::uint64_t start = file_->size();
    run_.drain(*file_);
    spilled_.push_back({start, file_->size()});
  }

  Order order_;
  const TaskContext& context_;
  Sink& next_;
  SortRun run_;
  std::optional<SpillFile> file_;
  std::deque<Extent> spilled_;
};

}  // namespace

Operator prepare_sort(const Options& options) {
  return [order = Order::of(options), space = std::make_shared<SortSpace>()](const TaskContext& context,
                                                                             Sink& next) {
    return std::make_unique<Sorter>(order.for_format(context.input), context, *space, next);
  };
}

}  // namespace shoal::operators
