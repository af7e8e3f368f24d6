#include "executor/source.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "files/codec.hpp"
#include "records/framer.hpp"

namespace shoal::executor {
namespace {

/// With this many samples for each range, ranges differ in size by a few percent.
constexpr std::uint32_t samples_per_partition = 128;
constexpr std::uint32_t min_samples = 2048;
constexpr std::uint32_t max_samples = 1U << 18;

}  // namespace

Source::Source(msg::Stage::Reader stage, WorkerLink& link, const FormatRegistry& formats)
    : stage_(stage), link_(link) {
  const auto source = stage.getWork().getChain().getSource();
  if (!source.isBlocks()) {
    files_.emplace(files::decode(source.isFiles() ? source.getFiles() : source.getFileSample()),
                   view(stage.getListing()), formats);
    return;
  }
  for (const auto rule : source.getBlocks()) inputs_.push_back({rule, stage.getSources()[inputs_.size()]});
}

std::optional<std::string> Source::sole_file(TaskIndex task) const {
  return files_ ? files_->sole_file(task) : std::nullopt;
}

std::optional<Element> Source::element(TaskIndex task) const {
  return files_ ? files_->element(task) : std::nullopt;
}

files::Rows Source::rows_for(TaskIndex task) {
  using Header = msg::RowsAsText::Header;
  const auto header = stage_.getWork().getChain().getRowsAsText().getHeader();
  files::Rows rows;
  if (files_) {
    // One header above all tasks' rows must fit all files.
    rows = header == Header::FIRST_TASK ? files::rows_of(view(stage_.getListing())) : files_->rows_for(task);
  }
  for (const auto encoded : stage_.getRows()) {
    const auto other = files::rows_of(view(encoded));
    rows.hides_line_feeds = rows.hides_line_feeds || other.hides_line_feeds;
    if (rows.header.empty()) rows.header = other.header;
    if (header == Header::NONE || other.header.empty() || other.header == rows.header) continue;
    fail(Fault::invalid,
         "the stage's inputs have different headers, {} and {}; state header = false and skip = 1 "
         "on each to take their rows alone",
         quote(rows.header), quote(other.header));
  }
  if (header == Header::NONE || (header == Header::FIRST_TASK && task != 0)) rows.header.clear();
  return rows;
}

std::uint64_t Source::feed(TaskIndex task, Sink& sink) {
  if (files_ && stage_.getWork().getChain().getSource().isFileSample()) {
    const auto ranges = stage_.getPartitions();
    if (ranges > 1)
      files_->sample(std::clamp(ranges * samples_per_partition, min_samples, max_samples), sink);
  } else if (files_) {
    files_->read(task, sink);
  }
  std::uint64_t bytes = 0;
  for (std::uint32_t input = 0; input < inputs_.size() && !sink.satisfied(); ++input) {
    bytes += feed_blocks(input, task, sink);
  }
  return bytes;
}

std::uint64_t Source::expected_bytes(std::uint32_t input) const {
  const auto& [rule, producers] = inputs_[input];
  std::uint64_t bytes = 0;
  for (const auto output : producers.getOutputs()) bytes += output.getBytes();
  return rule.getMode() == msg::BlockInput::Mode::WHOLE ? bytes : bytes / stage_.getTasks();
}

std::uint64_t Source::feed_blocks(std::uint32_t input, TaskIndex task, Sink& sink) {
  return feed_selection(selection_of(stage_, input, task), sink);
}

std::uint64_t Source::feed_selection(const BlockSelection& selection, Sink& sink) {
  const auto& [rule, producers] = inputs_[selection.input];
  if (selection.producers.empty() || producers.getOutputs().size() == 0) return 0;

  // Streams that follow one another must become records, or a last line without its LF would join the next.
  const bool keep_bytes = rule.getKeepBytes() && inputs_.size() == 1 && selection.producers.size() == 1;
  Framer framer;
  TaskIndex producer = 0;
  std::uint64_t bytes = 0;
  link_.read(selection, [&](const blocks::OpenBlock& block, const std::shared_ptr<const void>& owner) {
    if (std::exchange(producer, block.name.task) != block.name.task) framer.flush(sink);
    if (!block.name.raw) {
      sink.put_block({block.payload, owner});
    } else if (keep_bytes) {
      sink.put_bytes(block.payload);
    } else {
      framer.feed(block.payload, sink);
    }
    bytes += block.payload.size();
    return !sink.satisfied();
  });
  if (sink.satisfied()) return bytes;
  framer.flush(sink);
  if (keep_bytes) sink.end_bytes();
  return bytes;
}

}  // namespace shoal::executor
