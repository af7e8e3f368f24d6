#include "blocks/block_writer.hpp"

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>
#ifdef __x86_64__
#include <xxh_x86dispatch.h>  // Picks the widest vector instructions at run time.
#endif

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "blocks/mapping.hpp"
#include "records/pack.hpp"

namespace shoal::blocks {
namespace {

/// A partition's blocks start small and grow, so that a thin shuffle wastes little.
constexpr std::size_t first_block_bytes = 256;
constexpr std::size_t largest_block_bytes = 256 * kib;
/// For the open blocks of all partitions together.
constexpr std::size_t open_blocks_bytes = 4 * mib;
/// Segments with open blocks cannot be spilled.
constexpr std::size_t max_open_segments = 4;
/// Packing a record may write past its end.
constexpr std::size_t block_overhead_bytes = header_bytes + padding_bytes;

}  // namespace

/// The cold part of a partition.
struct BlockWriter::Stream {
  XXH3_state_t checksum;
  char* block = nullptr;  ///< Null if none is open.
  Segment* segment = nullptr;
  std::size_t next_block_bytes = 0;  ///< 0 until the task first writes here.
};

BlockWriter::BlockWriter(SegmentLender& lender) : lender_(lender) {}

BlockWriter::~BlockWriter() = default;

void BlockWriter::begin_task(const BlockName& name, RecordFormat format, std::uint32_t partitions) {
  forget_partitions();
  written_ = {};
  name_ = name;
  format_ = format;
  rooms_.resize(partitions);
  streams_.resize(partitions);
  max_block_bytes_ = std::clamp(open_blocks_bytes / partitions, first_block_bytes, largest_block_bytes);
}

TaskBlocks BlockWriter::end_task() {
  for (const auto partition : touched_) {
    seal(partition);
    const std::array<std::uint64_t, 3> part{XXH3_64bits_digest(&streams_[partition]->checksum), name_.task,
                                            partition};
    written_.checksum += XXH3_64bits(part.data(), sizeof part);
  }
  forget_partitions();
  return std::move(written_);
}

void BlockWriter::forget_partitions() {
  for (const auto partition : touched_) {
    rooms_[partition] = {};
    streams_[partition]->block = nullptr;
    streams_[partition]->next_block_bytes = 0;
  }
  touched_.clear();
}

void BlockWriter::add_records(Records records, std::span<const std::uint32_t> targets) {
  const auto format = format_;
  const std::span rooms = rooms_;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const auto record = records[i];
    const auto partition = targets.empty() ? 0 : targets[i];
    if (partition >= rooms.size()) fail(Fault::failed, "there is no partition {}", partition);
    const auto bytes = records::packed_size(record, format);
    auto& room = rooms[partition];
    if (static_cast<std::size_t>(room.end - room.next) < bytes) [[unlikely]] {
      open_block(partition, bytes, bytes);
    }
    room.next = records::pack(record, format, room.next);
  }
}

void BlockWriter::add_packed(std::string_view bytes, bool raw) {
  name_.raw = raw;
  const std::size_t unit_bytes = raw ? 1 : format_.record_bytes;  // 0 for lines.
  auto& room = rooms_.front();
  while (!bytes.empty()) {
    auto part = bytes.substr(0, room.end - room.next);
    part = part.substr(0, unit_bytes == 0 ? part.rfind('\n') + 1 : part.size() - part.size() % unit_bytes);
    if (part.empty()) {
      const auto first_record_bytes = unit_bytes == 0 ? bytes.find('\n') + 1 : unit_bytes;
      if (first_record_bytes == 0 || first_record_bytes > bytes.size()) {
        fail(Fault::failed, "an operator gave a block that ends inside a record");
      }
      open_block(0, first_record_bytes, bytes.size());
      continue;
    }
    room.next += part.copy(room.next, part.size());  // GCC 12's ranges::copy would go byte by byte.
    bytes.remove_prefix(part.size());
  }
}

void BlockWriter::add_message(std::uint32_t partition, std::string_view bytes) {
  auto& room = rooms_.at(partition);
  open_block(partition, bytes.size(), bytes.size());
  room.next += bytes.copy(room.next, bytes.size());
  seal(partition);
}

void BlockWriter::open_block(std::uint32_t partition, std::size_t min_bytes, std::size_t wanted_bytes) {
  auto& stream = streams_[partition];
  if (!stream) stream = std::make_unique<Stream>();
  if (stream->next_block_bytes == 0) {
    stream->next_block_bytes = first_block_bytes;
    XXH3_64bits_reset(&stream->checksum);
    touched_.push_back(partition);
  }
  seal(partition);

  const auto free_bytes = [&] {
    return segments_.empty()
               ? 0
               : segments_.back().loan.memory.size() - padding_bytes - segments_.back().used_bytes;
  };
  const auto least = round_up(min_bytes + block_overhead_bytes, 8);
  if (free_bytes() < least) borrow_segment(least + padding_bytes);
  const auto wanted = std::min(std::max(wanted_bytes, stream->next_block_bytes), max_block_bytes_);
  const auto bytes = std::clamp(round_up(wanted + block_overhead_bytes, 8), least, free_bytes());
  stream->next_block_bytes = 2 * wanted;

  auto& segment = segments_.back();
  stream->segment = &segment;
  stream->block = &segment.loan.memory[segment.used_bytes];
  segment.used_bytes += bytes;
  rooms_[partition] = {stream->block + header_bytes, stream->block + bytes - padding_bytes};
}

void BlockWriter::seal(std::uint32_t partition) {
  auto& stream = *streams_[partition];
  if (stream.block == nullptr) return;
  const auto room = std::exchange(rooms_[partition], {});
  char* const block = std::exchange(stream.block, nullptr);
  const std::string_view payload(block + header_bytes, room.next);
  XXH3_64bits_update(&stream.checksum, payload.data(), payload.size());
  written_.payload_bytes += payload.size();

  name_.partition = partition;
  const auto bytes = seal_block(block, payload.size(), name_);
  auto& segment = *stream.segment;
  const auto offset = static_cast<std::size_t>(block - segment.loan.memory.data());
  const bool last_in_segment = room.end + padding_bytes == segment.loan.memory.data() + segment.used_bytes;
  if (last_in_segment) segment.used_bytes = offset + bytes;
  written_.entries.push_back({segment.loan.id, static_cast<std::uint32_t>(offset),
                              static_cast<std::uint32_t>(bytes), name_.task, partition,
                              static_cast<std::uint32_t>(payload.size())});
}

void BlockWriter::borrow_segment(std::size_t min_bytes) {
  const bool bulk = !segments_.empty();
  std::vector<FilledSegment> filled;
  while (!segments_.empty()) {
    const auto& oldest = segments_.front();
    const auto lies_in_oldest = [&](std::uint32_t partition) {
      return streams_[partition]->block != nullptr && streams_[partition]->segment == &oldest;
    };
    if (segments_.size() < max_open_segments && std::ranges::any_of(touched_, lies_in_oldest)) break;
    for (const auto partition : touched_) {
      if (lies_in_oldest(partition)) seal(partition);
    }
    filled.push_back({oldest.loan.id, static_cast<std::uint32_t>(oldest.used_bytes)});
    segments_.pop_front();
  }
  segments_.push_back({lender_.borrow(min_bytes, bulk, filled)});
}

}  // namespace shoal::blocks
