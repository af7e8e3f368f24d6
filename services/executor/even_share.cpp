#include "executor/even_share.hpp"

#include <algorithm>
#include <limits>

#include "base/units.hpp"
#include "records/writer.hpp"

namespace shoal::executor {
namespace {

constexpr auto to_the_end = std::numeric_limits<std::uint64_t>::max();
/// A rank fetches an output from its start, so each further reader of one costs more traffic than the last.
constexpr std::uint64_t most_readers_of_an_output = 8;

/// Passes on the records that start within a range of bytes.
class Slice final : public records::BlockSink {
 public:
  Slice(std::uint64_t begin, std::uint64_t end, Sink& next)
      : BlockSink(next.format()), begin_(begin), end_(end), next_(next) {}

  void put_block(const Block& block) override {
    const auto from = record_at(begin_, block.bytes);
    const auto to = record_at(end_, block.bytes);
    position_ += block.bytes.size();
    if (from < to) next_.put_block({block.bytes.substr(from, to - from), block.owner});
  }
  [[nodiscard]] bool satisfied() const override { return position_ >= end_ || next_.satisfied(); }

 private:
  /// Where in the present block the first record starts that is not before `offset`.
  [[nodiscard]] std::size_t record_at(std::uint64_t offset, std::string_view bytes) const {
    if (offset <= position_) return 0;
    if (offset - position_ >= bytes.size()) return bytes.size();
    return format().fixed() ? round_up(offset - position_, format().record_bytes)
                            : bytes.find('\n', offset - position_ - 1) + 1;
  }

  std::uint64_t begin_;
  std::uint64_t end_;
  Sink& next_;
  std::uint64_t position_ = 0;
};

/// Where a share starts.
struct ShareStart {
  TaskRange output;  ///< Empty at the end of the input.
  std::uint64_t offset = 0;
};

ShareStart start_of_share(msg::Stage::Source::Reader producers, TaskIndex rank, std::uint32_t ranks) {
  std::uint64_t total = 0;
  for (const auto output : producers.getOutputs()) total += output.getBytes();
  const auto share = divide_up(total, ranks);
  auto offset = share * rank;
  for (const auto output : producers.getOutputs()) {
    if (offset < output.getBytes()) {
      const auto part = divide_up(output.getBytes(), most_readers_of_an_output);
      return {{output.getFirstTask(), output.getEndTask()}, part > share ? offset / part * part : offset};
    }
    offset -= output.getBytes();
  }
  return {{producers.getTasks(), producers.getTasks()}};
}

}  // namespace

std::uint64_t feed_even_share(msg::Stage::Reader stage, std::uint32_t input, TaskIndex rank, Source& blocks,
                              Sink& sink) {
  const auto producers = stage.getSources()[input];
  const auto rule = stage.getWork().getChain().getSource().getBlocks()[input];
  // With one task for each rank, the stage before has chosen the shares.
  if (rule.getMode() != msg::BlockInput::Mode::SHARE || producers.getTasks() == stage.getTasks())
    return blocks.feed_blocks(input, rank, sink);

  const auto feed_slice = [&](TaskRange output, std::uint64_t begin, std::uint64_t end) -> std::uint64_t {
    Slice slice(begin, end, sink);
    return begin < end ? blocks.feed_selection({input, rule.getPartition(), output}, slice) : 0;
  };
  const auto first = start_of_share(producers, rank, stage.getTasks());
  const auto next = start_of_share(producers, rank + 1, stage.getTasks());
  if (first.output.first == next.output.first) return feed_slice(first.output, first.offset, next.offset);
  auto bytes = feed_slice(first.output, first.offset, to_the_end);
  bytes += feed_slice({first.output.end, next.output.first}, 0, to_the_end);
  return bytes + feed_slice(next.output, 0, next.offset);
}

}  // namespace shoal::executor
