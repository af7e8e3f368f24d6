#include "blocks/lease_writer.hpp"

#include <doctest/doctest.h>

#include <random>

#include "holder.hpp"
#include "support/errors.hpp"

namespace shoal::blocks {
namespace {

/// One lease's tasks, and what each partition must get from those that have ended.
class WideLease {
 public:
  explicit WideLease(std::uint32_t partitions)
      : writer_(holder_.writer, {}, partitions), expected_(partitions) {
    holder_.spills = true;
  }

  /// The records follow from the task's number and their count.
  std::uint64_t run(TaskIndex task, std::size_t count, bool ends = true, std::size_t batch_size = 100) {
    std::mt19937 random(task);
    std::vector<std::string_view> records(count);
    std::vector<std::uint32_t> targets(count);
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const auto start = random() % 26;
      records[i] = std::string_view(letters_).substr(start, random() % 40);
      targets[i] = random() % expected_.size();
      bytes += records[i].size() + 1;
      if (ends) expected_[targets[i]].append(records[i]).append("\n");
    }
    writer_.begin_task({.stage = test_stage, .task = task});
    for (std::size_t first = 0; first < count; first += batch_size) {
      const auto size = std::min(batch_size, count - first);
      writer_.add_records(std::span(records).subspan(first, size), std::span(targets).subspan(first, size));
    }
    if (!ends) return 0;
    const auto written = writer_.end_task();
    CHECK(written.payload_bytes == bytes);
    CHECK((written.entries.empty() || !writer_.holds_back()));
    entries_.insert(entries_.end(), written.entries.begin(), written.entries.end());
    return written.checksum;
  }

  /// Returns the number of blocks.
  std::size_t check() {
    for (const auto& entry : writer_.flush()) entries_.push_back(entry);
    holder_.store.publish(test_stage, {}, entries_, holder_.segments);
    for (std::uint32_t partition = 0; partition < expected_.size(); ++partition)
      REQUIRE((read(partition) == expected_[partition]));
    return entries_.size();
  }

 private:
  std::string read(std::uint32_t partition) {
    std::string seen;
    const auto answer = holder_.answer({.stage = test_stage,
                                        .partition = partition,
                                        .tasks = {0, 1000},
                                        .outputs = {{}},
                                        .credit_bytes = gib});
    for (const auto& part : answer.parts) {
      std::string_view bytes(part.blocks.span().data(), part.blocks.bytes);
      seen += take_block(bytes).payload;
    }
    return seen;
  }

  std::string letters_ = "abcdefghijklmnopqrstuvwxyz" + std::string(40 + padding_bytes, '-');
  Holder holder_;
  LeaseWriter writer_;
  std::vector<std::string> expected_;
  std::vector<BlockEntry> entries_;
};

TEST_CASE("thin tasks of a wide shuffle share one block for each partition") {
  WideLease lease(200);
  for (TaskIndex task = 0; task < 50; ++task) lease.run(task, 400);
  CHECK(lease.check() == 200);
}

TEST_CASE("thin, thick and empty tasks keep their order, and a failed one leaves nothing") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const std::uint32_t partitions = std::array{3, 20, 700}.at(seed % 3);
    const auto count = [&] {
      return std::array<std::size_t, 5>{0, 1, 30, 30, 80}.at(random() % 5) * partitions;
    };
    WideLease lease(partitions);
    const TaskIndex tasks = random() % 12;
    for (TaskIndex task = 0; task < tasks; ++task) lease.run(task, count());
    if (seed % 2 == 0) lease.run(tasks, count(), /*ends=*/false);
    lease.check();
  }
}

TEST_CASE("a task's checksum follows its records, and not its batches or the tasks beside it") {
  for (const std::size_t count : {50, 50'000}) {
    const auto checksum = WideLease(100).run(7, count);
    WideLease lease(100);
    CHECK(lease.run(6, count) != checksum);
    CHECK(lease.run(7, count, true, 13) == checksum);
    CHECK(WideLease(100).run(7, count + 1) != checksum);
    CHECK(WideLease(101).run(7, count) != checksum);
  }
}

TEST_CASE("a thin task fails on a partition that does not exist") {
  Holder holder;
  LeaseWriter writer(holder.writer, {}, 100);
  const std::string text(1 + padding_bytes, 'a');
  const std::array records{std::string_view(text).substr(0, 1)};
  writer.begin_task({});
  CHECK(test::error_of([&] { writer.add_records(records, std::array{100U}); }) ==
        "there is no partition 100");
}

}  // namespace
}  // namespace shoal::blocks
