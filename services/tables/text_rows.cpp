#include "tables/text_rows.hpp"

#include <limits>

#include "base/error.hpp"
#include "base/units.hpp"
#include "files/formats.hpp"

namespace shoal::tables {
namespace {

constexpr std::size_t copied_block_bytes = 256 * kib;
/// A smaller part of a file costs less to copy than to open again.
constexpr std::uint64_t least_stored_bytes = 64 * kib;

std::span<char> room_for(std::size_t size, TextRows::Block& block) {
  block.buffer.reserve(size);
  block.rows = {block.buffer.data(), size};
  return {block.buffer.data(), size};
}

}  // namespace

TextRows::TextRows(files::Input input, std::function<Fd()> open_scratch)
    : input_(std::move(input)), open_scratch_(std::move(open_scratch)) {}

void TextRows::end_section() { ++section_; }

void TextRows::add_file(TextFile& file) {
  const auto stored_bytes = file.stored_range.end - file.stored_range.begin;
  if (stored_bytes < least_stored_bytes) return copy_file(file, std::numeric_limits<std::uint64_t>::max());
  pieces_.push_back({section_, std::string(file.file.path()), file.file.stamp(), file.stored_range});
  bytes_ += stored_bytes;
}

void TextRows::copy_file(TextFile& file, std::uint64_t most_bytes) {
  RowBlocks copy([&](std::string_view rows) {
    file.encoding != nullptr ? add_rows(file.as_utf8(rows)) : add_rows(rows);
    return bytes_ < most_bytes;
  });
  file.feed(copy);
}

void TextRows::add_rows(std::string_view rows) {
  if (last_rows_.size() >= copied_block_bytes) {
    if (!scratch_) scratch_ = open_scratch_();
    write_all(scratch_.get(), last_rows_, "cannot spill a table");
    scratch_bytes_ += last_rows_.size();
    last_rows_.clear();
  }
  if (last_rows_.empty() || !pieces_.back().path.empty() || pieces_.back().section != section_)
    pieces_.push_back({.section = section_, .range = {.begin = scratch_bytes_ + last_rows_.size()}});
  last_rows_ += rows;
  pieces_.back().range.end = scratch_bytes_ + last_rows_.size();
  bytes_ += rows.size();
}

void TextRows::read_copied(files::Range range, Block& block) const {
  const auto room = room_for(range.end - range.begin, block);
  if (range.begin >= scratch_bytes_) {
    last_rows_.copy(room.data(), room.size(), range.begin - scratch_bytes_);
  } else if (read_at(scratch_.get(), room, range.begin, "cannot read spilled rows") != room.size()) {
    fail(Fault::failed, "spilled rows are cut short");
  }
}

TextRows::Reader::Reader(const TextRows& all)
    : all_(all), decoder_(all.input_, files::find_format(all.input_.format, built_in_formats()).second) {}

bool TextRows::Reader::read(Block& block) {
  const std::lock_guard lock(mutex_);
  block.rows = {};
  RowBlocks copy([&](std::string_view rows) {
    rows.copy(room_for(rows.size(), block).data(), rows.size());
    return true;
  });
  // After a failure the decoder is in no state to go on, so the end is assumed until the reading succeeds.
  auto index = std::exchange(next_piece_, all_.pieces_.size());
  while (block.rows.empty() && index < all_.pieces_.size()) {
    const Piece& piece = all_.pieces_[index];
    block.section = piece.section;
    if (piece.path.empty()) {
      all_.read_copied(piece.range, block);
    } else {
      if (!file_) {
        decoder_.open(file_.emplace(piece.path.c_str(), piece.stamp));
        decoder_.start(piece.range);
      }
      if (!decoder_.feed_block(copy)) file_.reset();
    }
    if (!file_) ++index;
  }
  next_piece_ = index;
  return !block.rows.empty();
}

}  // namespace shoal::tables
