#include "files/decoder.hpp"

#include <kj/common.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/error.hpp"
#include "base/units.hpp"
#include "files/names.hpp"
#include "files/pipe_sink.hpp"
#include "files/record_finder.hpp"
#include "files/text_lines.hpp"

namespace shoal::files {
namespace {

/// Large enough to hide the system call, and small enough that the sink finds it in the second-level cache.
constexpr std::size_t decoded_block_bytes = 256 * kib;
/// Holds nearly every preamble, and all of a small file.
constexpr std::size_t first_read_bytes = 16 * kib;
/// Spliced pages can change until the command reads them. Copying more than a pipe holds pushes them through,
/// so that the check for changes that follows the last read covers them too.
constexpr std::uint64_t copied_tail_bytes = mib + 2 * decoded_block_bytes;
/// A smaller archive is unpacked before a thread would pay.
constexpr std::uint64_t least_read_ahead_bytes = 2 * mib;
constexpr std::uint64_t no_end = std::numeric_limits<std::uint64_t>::max();

/// Doubling keeps the cost of a long record linear. A read stops just past the limit, so that no longer
/// record can become whole.
std::size_t next_fill(std::size_t filled, std::size_t least) {
  return std::min(std::max(least, 2 * filled), max_record_bytes + 1);
}

class Discarder final : public Sink {
 public:
  Discarder() : Sink({}) {}

  void put(Records /*records*/) override {}
  void put_block(const Block& /*block*/) override {}
};

}  // namespace

Decoder::Decoder(const Input& input, const FormatDefinition& definition)
    : definition_(definition), format_(definition.make(input.options, input.records)) {}

template <class Call>
auto Decoder::blame(std::uint64_t base, Call call) {
  try {
    return call();
  } catch (const BadRecord& bad) {
    fail_at(base + bad.offset(), bad.what(), /*of_a_record=*/true);
  } catch (const BadData& bad) {
    fail_at(base + bad.offset(), bad.what());
  }
}

const Preamble& Decoder::open(InputFile& file) {
  file_ = &file;
  spliced_ = false;
  begin_ = 0;
  const auto compression =
      definition_.kind == FormatDefinition::Kind::stream ? Compression::none : compression_of(file.path());
  archive_ = compression == Compression::none
                 ? nullptr
                 : &archives_.try_emplace(compression, compression).first->second;
  rewind();
  for (;;) {
    const bool whole = fill(next_fill(filled_, first_read_bytes), no_end);
    auto preamble = blame(0, [&] { return format_->open({buffer_.data(), filled_}, whole); });
    if (preamble && preamble->bytes <= filled_) return preamble_ = std::move(*preamble);
    if (whole) fail_at(filled_, "the file ends inside its header");
    if (filled_ > max_record_bytes) {
      fail_at(0, "the header is over the limit of " + format_size(max_record_bytes));
    }
  }
}

bool Decoder::holds_records() const {
  const std::string_view rest(buffer_.data() + preamble_.bytes, filled_ - preamble_.bytes);
  return rest.find_first_not_of(definition_.text ? "\r\n" : "") != std::string_view::npos;
}

void Decoder::feed(Range range, Sink& sink) {
  start(range);
  while (!sink.satisfied() && feed_block(sink)) {
  }
}

void Decoder::check(Range range) {
  Discarder nowhere;
  feed(range, nowhere);
}

void Decoder::feed_all(Sink& sink) {
  start_all();
  // The thread must not outlive the file.
  const auto stop_reading_ahead = kj::defer([this] { ahead_.reset(); });
  while (!sink.satisfied() && feed_block(sink)) {
    if (archive_ != nullptr && !ahead_ && file_->size() >= least_read_ahead_bytes) ahead_.emplace(*archive_);
  }
}

void Decoder::start(Range range) {
  if (archive_ != nullptr) return start_all();
  begin_ = range.begin;
  const auto begin = first_start(range);
  progress_ = begin < range.end ? Progress::within_range : Progress::done;
  end_ = range.end;
  if (begin < end_) seek({begin, end_});
}

void Decoder::start_all() {
  progress_ = Progress::up_to_record_end;
  end_ = no_end;
  seek({preamble_.bytes, end_});
}

bool Decoder::feed_block(Sink& sink) {
  if (progress_ == Progress::done) return false;
  if (progress_ == Progress::at_range_end) {
    // The last record's end is sought only once its start is known, which may save the format a long search.
    end_ = find_record({offset_, end_, file_->size()});
    progress_ = Progress::up_to_record_end;
  }
  const bool at_end = fill(next_fill(filled_, decoded_block_bytes), end_);
  const bool last = at_end && progress_ == Progress::up_to_record_end;
  if (!splice_block(sink))
    drop_front(blame(offset_, [&] { return format_->decode({buffer_.data(), filled_}, last, sink); }));
  // A command that stops early has read spliced pages since the last check, and no later read follows.
  if (spliced_ && sink.satisfied()) file_->require_unchanged(offset_);
  if (last && filled_ != 0) fail_at(offset_, "the last record is cut short");
  if (filled_ > max_record_bytes) {
    fail_at(offset_, definition_.text ? long_line_problem()
                                      : "a record is over the limit of " + format_size(max_record_bytes));
  }
  if (at_end) progress_ = last ? Progress::done : Progress::at_range_end;
  return true;
}

bool Decoder::splice_block(Sink& sink) {
  if (archive_ != nullptr || std::min(end_, file_->size()) < offset_ + filled_ + copied_tail_bytes)
    return false;
  auto* const pipe = PipeSink::of(sink);
  const auto* const format = dynamic_cast<const VerbatimFormat*>(format_.get());
  if (pipe == nullptr || format == nullptr) return false;
  const auto bytes = format->verbatim_bytes({buffer_.data(), filled_});
  const auto spliced = bytes == 0 ? 0 : pipe->splice(file_->descriptor(), offset_, bytes);
  if (spliced == 0) return false;
  spliced_ = true;
  if (spliced < bytes) sink.put_bytes({buffer_.data() + spliced, bytes - spliced});
  drop_front(bytes);
  return true;
}

std::uint64_t Decoder::first_start(Range range) {
  return range.begin <= preamble_.bytes ? preamble_.bytes
                                        : find_record({preamble_.bytes, range.begin, range.end});
}

std::uint64_t Decoder::find_record(const RecordSearch& search) {
  if (search.begin >= search.end) return search.end;
  return blame(0, [&] { return format_->find_record(*file_, search); });
}

void Decoder::seek(Range range) {
  if (range.begin >= offset_ && range.begin <= offset_ + filled_) {
    drop_front(range.begin - offset_);
    filled_ = std::min<std::uint64_t>(filled_, range.end - offset_);
  } else {
    offset_ = range.begin;
    filled_ = 0;
  }
}

void Decoder::release_excess() {
  if (buffer_.size() > mib) buffer_ = {};
}

bool Decoder::fill(std::size_t size, std::uint64_t end) {
  buffer_.reserve(size);
  const std::span room(buffer_.data() + filled_, size - filled_);
  if (archive_ != nullptr) {
    filled_ += ahead_ ? ahead_->read(room) : archive_->read(room);
    return filled_ < size;
  }
  const auto position = offset_ + filled_;
  const auto left = std::min(end, file_->size()) - position;
  const auto count = std::min<std::uint64_t>(room.size(), left);
  if (count != 0) file_->read(room.first(count), position);
  filled_ += count;
  return count == left;
}

void Decoder::drop_front(std::size_t count) {
  if (count == 0) return;
  filled_ -= count;
  offset_ += count;
  std::memmove(buffer_.data(), buffer_.data() + count, filled_);
}

void Decoder::fail_at(std::uint64_t offset, std::string_view problem, bool of_a_record) {
  // The range may have begun within a row that is too long, which would be the true cause.
  if (definition_.hides_line_feeds && begin_ != 0 && !of_a_record) {
    rewind();
    check({0, begin_});
  }
  const auto line =
      definition_.text && (offset != 0 || of_a_record) ? fmt::format("in line {}, ", line_at(offset)) : "";
  file_->fail_at(offset, fmt::format("{}{}{}", archive_ != nullptr ? "once unpacked, " : "", line, problem));
}

/// No task knows how many lines come before its share, so they are counted only for a message.
std::uint64_t Decoder::line_at(std::uint64_t offset) {
  std::uint64_t line = 1;
  rewind();
  for (bool last = false; !last && offset_ < offset; drop_front(filled_)) {
    last = fill(std::min<std::uint64_t>(decoded_block_bytes, offset - offset_), no_end);
    line += std::count(buffer_.data(), buffer_.data() + filled_, '\n');
  }
  return line;
}

void Decoder::rewind() {
  ahead_.reset();
  if (archive_ != nullptr) archive_->open(*file_);
  offset_ = 0;
  filled_ = 0;
}

}  // namespace shoal::files
