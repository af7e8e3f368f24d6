#include "blocks/lease_writer.hpp"

#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/error.hpp"
#include "base/units.hpp"
#include "records/pack.hpp"

namespace shoal::blocks {
namespace {

constexpr std::uint32_t least_wide_partitions = 16;
/// With more for each partition, a task's own blocks cost little beside their records.
constexpr std::size_t thin_partition_bytes = kib;
/// For one task, and again for those before it.
constexpr std::size_t most_held_bytes = 2 * mib;

struct HeldRecord {
  std::uint32_t partition = 0;
  std::uint32_t bytes = 0;
};

void for_each_held(std::string_view held, auto visit) {
  for (const char* next = held.data(); next != held.data() + held.size();) {
    HeldRecord record;
    std::memcpy(&record, next, sizeof record);
    visit(record.partition, std::string_view(next + sizeof record, record.bytes));
    next += sizeof record + record.bytes;
  }
}

}  // namespace

LeaseWriter::LeaseWriter(BlockWriter& writer, RecordFormat format, std::uint32_t partitions)
    : writer_(writer),
      format_(format),
      partitions_(partitions),
      most_task_bytes_(std::min(partitions * thin_partition_bytes, most_held_bytes)) {}

void LeaseWriter::begin_task(const BlockName& name) {
  name_ = name;
  direct_ = false;
  payload_bytes_ = 0;
  task_end_ = task_begin_;
  if (task_begin_ >= most_held_bytes) write_ended_tasks();
  if (partitions_ < least_wide_partitions) direct();
}

void LeaseWriter::add_records(Records records, std::span<const std::uint32_t> targets) {
  if (direct_ || targets.empty()) return direct().add_records(records, targets);
  const auto payload_bytes = records::packed_size(records, format_);
  const auto end = task_end_ + payload_bytes + records.size() * sizeof(HeldRecord);
  if (end - task_begin_ > most_task_bytes_) return direct().add_records(records, targets);

  held_.reserve(end);
  char* next = held_.data() + task_end_;
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (targets[i] >= partitions_) fail(Fault::failed, "there is no partition {}", targets[i]);
    const HeldRecord record{targets[i],
                            static_cast<std::uint32_t>(records::packed_size(records[i], format_))};
    std::memcpy(next, &record, sizeof record);
    next = records::pack(records[i], format_, next + sizeof record);
  }
  task_end_ = end;
  payload_bytes_ += payload_bytes;
}

TaskBlocks LeaseWriter::end_task() {
  TaskBlocks written;
  if (direct_) {
    written = writer_.end_task();
    written.entries.insert(written.entries.begin(), entries_.begin(), entries_.end());
    entries_.clear();
  } else if (task_end_ != task_begin_) {
    // Whether a task is thin depends on its records alone, so every attempt takes its checksum the same way.
    written.checksum = XXH3_64bits_withSeed(held_.data() + task_begin_, task_end_ - task_begin_, name_.task);
    written.payload_bytes = payload_bytes_;
    task_begin_ = task_end_;
    if (!first_held_) first_held_ = name_;
  } else if (!first_held_) {
    written.entries = std::exchange(entries_, {});
  }
  return written;
}

std::vector<BlockEntry> LeaseWriter::flush() {
  task_end_ = task_begin_;
  try {
    write_ended_tasks();
  } catch (...) {
    task_begin_ = task_end_ = 0;
    first_held_.reset();
    entries_.clear();
    throw;
  }
  return std::exchange(entries_, {});
}

BlockWriter& LeaseWriter::direct() {
  if (direct_) return writer_;
  const std::string_view own(held_.data() + task_begin_, task_end_ - task_begin_);
  write_ended_tasks();
  writer_.begin_task(name_, format_, partitions_);
  write_held(own);
  task_end_ = 0;
  direct_ = true;
  return writer_;
}

void LeaseWriter::write_ended_tasks() {
  if (!first_held_) return;
  writer_.begin_task(*first_held_, format_, partitions_);
  write_held({held_.data(), task_begin_});
  const auto written = writer_.end_task();
  entries_.insert(entries_.end(), written.entries.begin(), written.entries.end());
  first_held_.reset();
  task_begin_ = task_end_ = 0;
}

void LeaseWriter::write_held(std::string_view held) {
  if (held.empty()) return;
  std::vector<std::uint32_t> ends(partitions_);
  for_each_held(held,
                [&](std::uint32_t partition, std::string_view record) { ends[partition] += record.size(); });
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
  sorted_.reserve(held.size());
  for_each_held(held, [&](std::uint32_t partition, std::string_view record) {
    ends[partition] += record.copy(sorted_.data() + ends[partition], record.size());
  });
  for (std::uint32_t partition = 0, begin = 0; partition < partitions_; begin = ends[partition++]) {
    if (begin != ends[partition])
      writer_.add_message(partition, {sorted_.data() + begin, ends[partition] - begin});
  }
}

}  // namespace shoal::blocks
