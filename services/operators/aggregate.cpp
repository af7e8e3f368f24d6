// `count`, `sum` and `distinct`: a table of tallies, and what happens when it is full.

#include <algorithm>
#include <deque>

#include "base/units.hpp"
#include "operators/key_table.hpp"
#include "operators/spill.hpp"
#include "operators/steps.hpp"
#include "operators/tallies.hpp"

namespace shoal::operators {
namespace {

template <class Tally>
class Aggregator : public KeyedSink {
 public:
  void put(Records records) override {
    const auto update = [](typename Tally::Value& value, std::string_view record) {
      Tally::add(value, record);
    };
    while (!records.empty()) {
      while (!table_.has_room()) make_room();
      const Records batch = records.first(std::min(records.size(), records::batch_records));
      if (lines_are_keys()) {
        table_.add(batch, WholeKeys(format()), update);
      } else {
        table_.add(batch, typename Tally::Keys(format()), update);
      }
      records = records.subspan(batch.size());
      records_added_ += batch.size();
    }
  }

 protected:
  using Table = KeyTable<typename Tally::Value>;

  Aggregator(RecordFormat format, std::uint64_t table_bytes, std::uint64_t seed)
      : KeyedSink(format), table_(table_bytes, seed) {}

  /// Grows the table, or empties it.
  virtual void make_room() = 0;

  Table& table() { return table_; }
  [[nodiscard]] std::uint64_t records_added() const { return records_added_; }

  void write_table(Sink& sink) const {
    records::Writer writer(sink);
    table_.for_each([&](std::string_view key, const auto& value) { Tally::write(key, value, writer); });
    writer.flush();
  }

  /// Gives the table's memory back, for the steps that finish after this one.
  void drop_table() { table_ = Table(0, 0); }

 private:
  Table table_;
  std::uint64_t records_added_ = 0;
};

/// Passes its tallies on whenever the table is full. While keys hardly ever repeat, most records go on with
/// no look at the table.
template <class Tally>
class Combiner final : public Aggregator<Tally> {
 public:
  Combiner(const TaskContext& context, Sink& next)
      : Aggregator<Tally>(context.input, context.memory_bytes, /*seed=*/0), next_(next), passed_(next) {}

  void put(Records records) override {
    records_to_pass_ != 0 ? pass_on(records) : Aggregator<Tally>::put(records);
  }

  void finish() override {
    passed_.flush();
    this->write_table(next_);
    this->drop_table();
  }

 private:
  static constexpr std::size_t cached_keys = 100'000;
  static constexpr double rare_repeats = 1.0 / 64;
  static constexpr std::uint64_t passed_for_each_added = 15;

  void pass_on(Records records) {
    const typename Tally::Keys keys(this->format());
    for (const std::string_view record : records) {
      typename Tally::Value value{};
      Tally::add(value, record);
      Tally::write(keys.of(record), value, passed_);
    }
    records_to_pass_ -= std::min<std::uint64_t>(records_to_pass_, records.size());
  }

  /// A table beyond the cache is slower. It pays if most records repeat a key, or if its last growth has
  /// caught many more of those.
  void make_room() override {
    const std::size_t keys = this->table().size();
    // Short and long keys fill their slots at different times, and a brief stretch would tell little.
    if (2 * keys < 3 * keys_before_ && this->table().grow()) return;
    const std::uint64_t records =
        this->records_added() - std::exchange(records_before_, this->records_added());
    const std::size_t new_keys = keys - std::exchange(keys_before_, keys);
    const double repeats =
        1 - static_cast<double>(new_keys) / static_cast<double>(std::max<std::uint64_t>(records, 1));
    const double repeats_before = std::exchange(repeats_before_, repeats);
    const bool pays =
        keys < cached_keys || repeats > 0.5 || repeats > std::max(rare_repeats, 1.5 * repeats_before);
    if (pays && this->table().grow()) return;
    if (repeats < rare_repeats) records_to_pass_ = passed_for_each_added * keys;
    this->write_table(next_);
    this->table().clear();
    keys_before_ = 0;
  }

  Sink& next_;
  records::Writer passed_;
  std::uint64_t records_to_pass_ = 0;
  // When the table was last full.
  std::uint64_t records_before_ = 0;
  std::size_t keys_before_ = 0;
  double repeats_before_ = 0;  ///< The share of records that had a known key, in the stretch before.
};

/// Gives each key once. A full table is divided by hash among scratch files, and in the end each file is
/// reduced by itself, in the same way. `Tally` must be able to read what it writes.
template <class Tally>
class Reducer final : public Aggregator<Tally> {
 public:
  Reducer(const TaskContext& context, Sink& next, std::uint64_t level = 1)
      : Aggregator<Tally>(context.input, context.memory_bytes - context.memory_bytes / buffer_share, level),
        context_(context),
        next_(next),
        level_(level) {}

  void finish() override {
    if (files_.empty()) {
      this->write_table(next_);
    } else {
      spill_table();
    }
    this->drop_table();
    for (; !files_.empty(); files_.pop_front()) reduce(files_.front());
  }

 private:
  static constexpr std::uint32_t file_count = 16;
  /// One part in this many of the memory is for the files' buffers.
  static constexpr std::uint64_t buffer_share = 16;

  [[nodiscard]] std::size_t buffer_bytes() const {
    return std::clamp(context_.memory_bytes / buffer_share / file_count, 4 * kib, 128 * kib);
  }

  void make_room() override {
    if (this->table().grow()) return;
    spill_table();
    this->table().clear();
  }

  void spill_table() {
    while (files_.size() < file_count) files_.emplace_back(context_, this->format());
    std::deque<records::Writer> writers;
    for (SpillFile& file : files_) writers.emplace_back(file, buffer_bytes());
    this->table().for_each([&](std::string_view key, const auto& value) {
      Tally::write(key, value, writers[scale_hash(hash_of(key, level_), file_count)]);
    });
    for (records::Writer& writer : writers) writer.flush();
  }

  void reduce(const SpillFile& file) {
    const auto reducer = std::make_unique<Reducer>(context_, next_, level_ + 1);
    SpillReader reader(file, {.end = file.size()}, buffer_bytes());
    for (auto bytes = reader.next_block(); !bytes.empty(); bytes = reader.next_block()) {
      reducer->put_block({.bytes = bytes});
    }
    reducer->finish();
  }

  const TaskContext& context_;
  Sink& next_;
  std::uint64_t level_;
  std::deque<SpillFile> files_;
};

template <class Step>
std::unique_ptr<Sink> make_aggregator(const TaskContext& context, Sink& next) {
  return std::make_unique<Step>(context, next);
}

}  // namespace

Operator prepare_partial_count(const Options& /*options*/) {
  return [](const TaskContext& context, Sink& next) {
    return context.input.fixed() ? make_aggregator<Combiner<FixedCount>>(context, next)
                                 : make_aggregator<Combiner<LineCount>>(context, next);
  };
}

Operator prepare_final_count(const Options& /*options*/) { return make_aggregator<Reducer<CountTotal>>; }
Operator prepare_partial_sum(const Options& /*options*/) { return make_aggregator<Combiner<ValueSum>>; }
Operator prepare_final_sum(const Options& /*options*/) { return make_aggregator<Reducer<SumTotal>>; }
Operator prepare_partial_distinct(const Options& /*options*/) { return make_aggregator<Combiner<Presence>>; }
Operator prepare_final_distinct(const Options& /*options*/) { return make_aggregator<Reducer<Presence>>; }

}  // namespace shoal::operators
