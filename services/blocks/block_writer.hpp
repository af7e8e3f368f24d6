#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "blocks/block.hpp"
#include "shoal/records.hpp"

namespace shoal::blocks {

enum class SegmentId : std::uint64_t {};

/// One line of an output's index.
struct BlockEntry {
  SegmentId segment{};
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;
  TaskIndex task = 0;
  std::uint32_t partition = 0;
  std::uint32_t payload_bytes = 0;  ///< Known only to the writer.
};

struct FilledSegment {
  SegmentId id{};
  std::uint32_t used_bytes = 0;
};

/// Lends an executor the segments that it writes blocks into.
class SegmentLender {
 public:
  struct Loan {
    SegmentId id{};
    std::span<char> memory;
  };

  virtual ~SegmentLender() = default;

  /// Takes back the `filled` ones. `bulk` says that the new one is likely to be filled too.
  virtual Loan borrow(std::size_t min_bytes, bool bulk, std::span<const FilledSegment> filled) = 0;
};

/// What one task wrote.
struct TaskBlocks {
  std::vector<BlockEntry> entries;
  std::uint64_t payload_bytes = 0;
  /// Depends on the task's number and each partition's bytes, and not on where blocks were cut.
  std::uint64_t checksum = 0;
};

/// Writes records straight into blocks in shared memory. One writer serves all tasks of an executor, so that
/// small outputs share a segment.
class BlockWriter {
 public:
  explicit BlockWriter(SegmentLender& lender);
  ~BlockWriter();

  /// Abandons whatever an earlier task left unfinished.
  void begin_task(const BlockName& name, RecordFormat format, std::uint32_t partitions);
  TaskBlocks end_task();

  /// `targets` is empty for partition 0.
  void add_records(Records records, std::span<const std::uint32_t> targets);
  /// Adds packed records to partition 0; or, if `raw`, bytes that may be cut anywhere.
  void add_packed(std::string_view bytes, bool raw);
  /// Adds a block of its own.
  void add_message(std::uint32_t partition, std::string_view bytes);

 private:
  struct Segment {
    SegmentLender::Loan loan;
    std::size_t used_bytes = 0;
  };
  /// The hot part of a partition: the free room in its open block.
  struct Room {
    char* next = nullptr;
    char* end = nullptr;
  };
  struct Stream;

  void open_block(std::uint32_t partition, std::size_t min_bytes, std::size_t wanted_bytes);
  void seal(std::uint32_t partition);
  void borrow_segment(std::size_t min_bytes);
  void forget_partitions();

  SegmentLender& lender_;
  std::deque<Segment> segments_;  ///< Those that may hold open blocks; new blocks go into the last.
  std::vector<Room> rooms_;
  std::vector<std::unique_ptr<Stream>> streams_;
  std::vector<std::uint32_t> touched_;
  BlockName name_;
  RecordFormat format_;
  std::size_t max_block_bytes_ = 0;
  TaskBlocks written_;
};

}  // namespace shoal::blocks
