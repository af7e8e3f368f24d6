#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <random>

#include "blocks/input_reader.hpp"
#include "holder.hpp"
#include "support/errors.hpp"

namespace shoal::blocks {
namespace {

/// Producers on several holders, and what each partition must get from each of their tasks.
class Shuffle {
 public:
  Shuffle(unsigned seed, RecordFormat format, std::uint32_t partitions)
      : random_(seed), format_(format), holders_(1 + random_() % 3), expected_(partitions) {
    noise_.resize(3 * mib + padding_bytes);
    for (std::size_t i = 0; i < noise_.size(); ++i) noise_[i] = static_cast<char>('!' + (i + i / 997) % 89);
    for (auto& holder : holders_) holder.spills = random_() % 2 == 0;
  }

  /// Runs a lease of a few tasks, with up to this many records each, on some holder.
  void produce(std::size_t most_records) {
    const auto index = random_() % holders_.size();
    auto& holder = holders_[index];
    const OutputName name{LeaseId{outputs_.size()}, tasks_};
    std::vector<BlockEntry> entries;
    for (auto left = 1 + random_() % 3; left > 0; --left) {
      const auto written = run_task(holder.writer, random_() % 4 == 0 ? 0 : random_() % most_records);
      entries.insert(entries.end(), written.entries.begin(), written.entries.end());
    }
    holder.store.publish(test_stage, name, entries, holder.segments);
    outputs_.push_back({name, WorkerId{index}});
  }

  /// Reads a partition while the holders answer in a random order, some with less than they could.
  void check(std::uint32_t partition, TaskRange tasks) {
    InputReader reader({.stage = test_stage, .partition = partition, .tasks = tasks}, outputs_);
    std::vector<InputReader::Fetch> open;
    std::string seen;
    while (!reader.finished()) {
      for (auto& fetch : reader.next_fetches()) open.push_back(std::move(fetch));
      REQUIRE((!open.empty() && open.size() <= holders_.size()));
      std::swap(open[random_() % open.size()], open.back());
      reader.on_fetched(open.back().holder, answer(open.back()));
      open.pop_back();
      for (const auto& piece : reader.take_ready()) append_payload(piece, partition, seen);
    }
    std::string wanted;
    for (auto task = tasks.first; task < tasks.end; ++task) wanted += expected_[partition][task];
    CHECK((seen == wanted));
  }

  [[nodiscard]] TaskIndex tasks() const { return tasks_; }

  [[nodiscard]] bool has_spilled() const {
    return std::ranges::any_of(holders_,
                               [](const Holder& each) { return each.pool->usage().spilled_bytes > 0; });
  }

 private:
  TaskBlocks run_task(BlockWriter& writer, std::size_t count) {
    writer.begin_task({.stage = test_stage, .task = tasks_++}, format_, expected_.size());
    for (auto& tasks : expected_) tasks.emplace_back();
    std::vector<std::string_view> records(count);
    std::vector<std::uint32_t> targets(count);
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < count; ++i) {
      // Now and then a line is longer than a block, or than a segment.
      const std::size_t longest = random_() % 20'000 == 0 ? 3 * mib - kib : 200;
      records[i] = {&noise_[random_() % kib], format_.fixed() ? format_.record_bytes : random_() % longest};
      targets[i] = random_() % 3 == 0 ? 0 : random_() % expected_.size();
      expected_[targets[i]].back().append(records[i]).append(format_.fixed() ? "" : "\n");
      bytes += records[i].size() + (format_.fixed() ? 0 : 1);
    }
    writer.add_records(records, targets);
    auto written = writer.end_task();
    CHECK(written.payload_bytes == bytes);
    return written;
  }

  Gathered answer(InputReader::Fetch& fetch) {
    if (random_() % 2 == 0) fetch.request.credit_bytes = random_() % 5000;
    auto gathered = holders_[raw(fetch.holder)].answer(fetch.request);
    std::size_t bytes = 0;
    for (const auto& part : gathered.parts) bytes += part.blocks.bytes;
    REQUIRE(gathered.progress.problem.empty());
    REQUIRE((bytes <= fetch.request.credit_bytes || gathered.parts.size() == 1));
    return gathered;
  }

  void append_payload(const Piece& piece, std::uint32_t partition, std::string& seen) const {
    REQUIRE(piece.offset + piece.bytes + padding_bytes <= piece.extent->bytes);
    std::string_view bytes(piece.span().data(), piece.bytes);
    const auto [name, payload] = take_block(bytes);
    REQUIRE((bytes.empty() && name.partition == partition));
    REQUIRE((format_.fixed() ? payload.size() % format_.record_bytes == 0 : payload.ends_with('\n')));
    seen += payload;
  }

  std::mt19937 random_;
  RecordFormat format_;
  std::deque<Holder> holders_;
  std::string noise_;
  std::vector<HeldOutput> outputs_;
  TaskIndex tasks_ = 0;
  std::vector<std::vector<std::string>> expected_;  ///< By partition, then by task.
};

/// The checksum of a task that writes the text in calls of `step_bytes`.
std::uint64_t checksum_of(Holder& holder, std::string_view text, std::size_t step_bytes, TaskIndex task = 0) {
  holder.writer.begin_task({.task = task}, {}, 1);
  for (std::size_t at = 0; at < text.size(); at += step_bytes) {
    holder.writer.add_packed(text.substr(at, step_bytes), true);
  }
  return holder.writer.end_task().checksum;
}

TEST_CASE("each partition gets its records once and in task order, from memory and from disk") {
  int spilled_runs = 0;
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    const std::uint32_t partitions = std::array{1, 7, 300}.at(seed % 3);
    Shuffle shuffle(seed, {.record_bytes = seed % 4 == 0 ? 100U : 0U}, partitions);
    for (int lease = 0; lease < 5; ++lease) shuffle.produce(30'000);
    for (std::uint32_t partition = 0; partition < partitions; partition += 1 + partitions / 8) {
      shuffle.check(partition, {0, shuffle.tasks()});
    }
    shuffle.check(0, {1, shuffle.tasks() - 2});
    spilled_runs += shuffle.has_spilled() ? 1 : 0;
  }
  CHECK(spilled_runs > 2);
}

TEST_CASE("a task may have more partitions than fit in its open segments") {
  Shuffle shuffle(1, {}, 40'000);
  for (int lease = 0; lease < 2; ++lease) shuffle.produce(150'000);
  for (const std::uint32_t partition : {0, 1, 39'999}) shuffle.check(partition, {0, shuffle.tasks()});
}

TEST_CASE("a reader may have more outputs than fit in one request") {
  Shuffle shuffle(2, {}, 2);
  for (std::size_t lease = 0; lease < 4 * max_fetch_outputs; ++lease) shuffle.produce(4);
  shuffle.check(1, {0, shuffle.tasks()});
}

TEST_CASE("a reader fetches a bounded amount ahead of a holder that is slow") {
  constexpr std::uint64_t holders = 1000;
  std::vector<HeldOutput> outputs(holders);
  for (std::uint64_t i = 0; i < holders; ++i) outputs[i].holder = WorkerId{holders - i};
  InputReader reader({}, outputs);
  std::size_t asked_bytes = 0;
  bool asked_first = false;
  for (int round = 0; round < 3; ++round) {
    for (const auto& [holder, request] : reader.next_fetches()) {
      asked_bytes += request.credit_bytes;
      asked_first = asked_first || holder == outputs[0].holder;
      if (holder == outputs[0].holder) continue;
      reader.on_fetched(holder, {.parts = {{.blocks = {.bytes = request.credit_bytes}}}});
    }
    CHECK(reader.take_ready().empty());
  }
  CHECK(asked_first);
  CHECK(asked_bytes < 5 * mib);
}

TEST_CASE("a checksum follows the bytes and the task, and not where blocks were cut") {
  std::string text;
  for (int i = 0; text.size() < 3 * mib; ++i) text += std::to_string(i) + '\n';
  Holder holder;
  const auto checksum = checksum_of(holder, text, text.size());
  for (const std::size_t step_bytes : {7, 1000, 300'000})
    CHECK(checksum_of(holder, text, step_bytes) == checksum);
  holder.writer.begin_task({}, {}, 1);
  holder.writer.add_packed(text, false);
  CHECK(holder.writer.end_task().checksum == checksum);

  CHECK(checksum_of(holder, text, text.size(), 1) != checksum);
  text[mib] = 'x';
  CHECK(checksum_of(holder, text, text.size()) != checksum);
}

TEST_CASE("a checksum follows which partition got which bytes, and not the order among partitions") {
  Holder holder;
  const auto checksum = [&](std::uint32_t first, const char* a, std::uint32_t second, const char* b) {
    holder.writer.begin_task({}, {}, 2);
    holder.writer.add_message(first, a);
    holder.writer.add_message(second, b);
    return holder.writer.end_task().checksum;
  };
  CHECK(checksum(0, "a", 1, "b") == checksum(1, "b", 0, "a"));
  CHECK(checksum(0, "a", 1, "b") != checksum(0, "b", 1, "a"));
}

TEST_CASE("nothing of an abandoned task reaches the next") {
  Holder holder;
  const auto checksum = checksum_of(holder, "kept\n", 5);
  holder.writer.begin_task({}, {}, 3);
  holder.writer.add_packed(std::string(mib, 'x'), true);
  holder.writer.begin_task({}, {}, 1);
  holder.writer.add_packed("kept\n", false);
  const auto written = holder.writer.end_task();
  CHECK(written.entries.size() == 1);
  CHECK(written.checksum == checksum);
}

TEST_CASE("a block that ends inside a record, or a partition that does not exist, fails the task") {
  Holder holder;
  for (const RecordFormat format : {RecordFormat{}, RecordFormat{4, 4}}) {
    holder.writer.begin_task({}, format, 1);
    CHECK(test::contains(test::error_of([&] { holder.writer.add_packed("one\ntw", false); }),
                         "inside a record"));
  }
  const std::array<std::string_view, 1> records{"four"};
  const std::array<std::uint32_t, 1> targets{1};
  CHECK(test::error_of([&] { holder.writer.add_records(records, targets); }) == "there is no partition 1");
}

}  // namespace
}  // namespace shoal::blocks
