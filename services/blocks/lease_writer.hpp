#pragma once

#include <optional>

#include "blocks/block_writer.hpp"
#include "records/buffer.hpp"

namespace shoal::blocks {

/// Writes the blocks of one lease's tasks. A block for each task and partition would cost far more than the
/// records of a wide, thin shuffle. So a task that gives little to each of many partitions holds its records
/// back, and they share blocks with those of the next tasks. Such partitions are only ever read whole.
class LeaseWriter {
 public:
  /// `writer` must outlive it.
  LeaseWriter(BlockWriter& writer, RecordFormat format, std::uint32_t partitions);

  [[nodiscard]] std::uint32_t partitions() const { return partitions_; }

  /// Abandons a task that has not ended.
  void begin_task(const BlockName& name);
  /// As in `BlockWriter`.
  void add_records(Records records, std::span<const std::uint32_t> targets);
  void add_packed(std::string_view bytes, bool raw) { direct().add_packed(bytes, raw); }
  void add_message(std::uint32_t partition, std::string_view bytes) {
    direct().add_message(partition, bytes);
  }
  /// There are no entries while records are held back, and then those of the earlier tasks too.
  TaskBlocks end_task();

  [[nodiscard]] bool holds_back() const { return first_held_.has_value(); }
  /// The entries that are still owed for the tasks that have ended.
  std::vector<BlockEntry> flush();

 private:
  /// From then on, the present task writes straight into blocks of its own.
  BlockWriter& direct();
  void write_ended_tasks();
  /// Gives each partition one block, of just the size that it needs.
  void write_held(std::string_view held);

  BlockWriter& writer_;
  RecordFormat format_;
  std::uint32_t partitions_;
  std::size_t most_task_bytes_;

  BlockName name_;
  bool direct_ = false;
  std::uint64_t payload_bytes_ = 0;

  /// Packed records, each after its partition and its size. Those of the present task come last.
  records::Buffer held_;
  std::size_t task_begin_ = 0;
  std::size_t task_end_ = 0;
  /// The first of the tasks that have ended with records held back.
  std::optional<BlockName> first_held_;
  records::Buffer sorted_;
  std::vector<BlockEntry> entries_;
};

}  // namespace shoal::blocks
