// `grep`: the records that hold a match, or those that do not.

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "operators/filter.hpp"
#include "operators/pattern.hpp"
#include "operators/steps.hpp"
#include "records/scan.hpp"
#include "records/writer.hpp"
#include "shoal/format.hpp"
#include "shoal/options.hpp"

namespace shoal::operators {
namespace {

template <class Keep>
class RecordGrep final : public Filter<> {
 public:
  RecordGrep(Keep keep, Sink& next) : Filter(next.format(), next), keep_(std::move(keep)) {}

  void put(Records records) override {
    Batcher kept(next());
    for (const std::string_view record : records) {
      if (keep_(record)) kept.add(record);
    }
    kept.flush();
  }

 private:
  Keep keep_;
};

template <class Keep>
std::unique_ptr<Sink> keeping(Keep keep, Sink& next) {
  return std::make_unique<RecordGrep<Keep>>(std::move(keep), next);
}

/// Searches whole blocks for a text without LF, and finds the ends only of the lines that hold it.
class LineGrep final : public Filter<records::BlockSink> {
 public:
  LineGrep(std::string needle, Sink& next) : Filter(next.format(), next), needle_(std::move(needle)) {}

  void put_block(const Block& block) override {
    Batcher kept(next());
    for (std::string_view rest = block.bytes;;) {
      const std::size_t match = records::scanner().find_text(rest, needle_);
      if (match == std::string_view::npos) break;
      const std::size_t start = records::whole_record_bytes(rest.substr(0, match), format());
      const std::size_t end = rest.find('\n', match);
      kept.add(rest.substr(start, end - start));
      rest.remove_prefix(end + 1);
    }
    kept.flush();
  }

 private:
  std::string needle_;
};

Operator grepping_literal(std::string needle, bool invert) {
  return
      [needle = std::move(needle), invert](const TaskContext& context, Sink& next) -> std::unique_ptr<Sink> {
        if (!invert && !context.input.fixed() && needle.find('\n') == std::string::npos) {
          return std::make_unique<LineGrep>(needle, next);
        }
        if (needle.size() == 1) {
          return keeping(
              [byte = needle.front(), invert](std::string_view record) {
                return (record.find(byte) != std::string_view::npos) != invert;
              },
              next);
        }
        return keeping(
            [needle, invert, find = records::scanner().find_text](std::string_view record) {
              return (find(record, needle) != std::string_view::npos) != invert;
            },
            next);
      };
}

/// Hides each line feed, and shows each hidden one.
char swap_line_feeds(char byte) {
  if (byte == '\n') return hidden_line_feed;
  return byte == hidden_line_feed ? '\n' : byte;
}

/// A padded row as it was in its file. It may lie in `scratch`.
std::string_view with_line_feeds(std::string_view row, std::string& scratch) {
  if (row.find(hidden_line_feed) == std::string_view::npos) return row;
  scratch.resize(row.size() + padding_bytes);
  std::ranges::transform(row, scratch.begin(), swap_line_feeds);
  return {scratch.data(), row.size()};
}

/// Looks at each line while matches are near each other, and otherwise searches the block for the next.
class PatternGrep final : public Filter<records::BlockSink> {
 public:
  PatternGrep(Pattern pattern, bool invert, bool line_feeds_hidden, Sink& next)
      : Filter(next.format(), next),
        pattern_(std::move(pattern)),
        invert_(invert),
        line_feeds_hidden_(line_feeds_hidden) {}

  void put_block(const Block& block) override {
    const bool hides = line_feeds_hidden_ && block.bytes.find(hidden_line_feed) != std::string_view::npos;
    const bool searches = !format().fixed() && !hides && pattern_.can_search(block.bytes);
    Batcher kept(next());
    std::size_t misses = 0;
    for (std::string_view rest = block.bytes; !rest.empty();) {
      if (searches && misses == misses_before_search) {
        const std::string_view passed = rest.substr(0, pattern_.first_line_with_match(rest));
        if (invert_ && !passed.empty()) {
          kept.flush();
          next().put_block({.bytes = passed});
        }
        rest.remove_prefix(passed.size());
        misses = 0;
        continue;
      }
      const std::string_view record =
          rest.substr(0, format().fixed() ? format().record_bytes : rest.find('\n'));
      const bool found = pattern_.found_in(hides ? with_line_feeds(record, scratch_) : record);
      if (found != invert_) kept.add(record);
      misses = found ? 0 : misses + 1;
      rest.remove_prefix(records::packed_size(record, format()));
    }
    kept.flush();
  }

 private:
  static constexpr std::size_t misses_before_search = 4;

  Pattern pattern_;
  bool invert_;
  bool line_feeds_hidden_;
  std::string scratch_;
};

Operator grepping(const Options& options, bool line_feeds_hidden) {
  const bool invert = flag_option(options, "invert");
  const std::optional<std::string_view> source = text_option(options, "pattern");
  if (!source) fail(Fault::invalid, R"(operator "grep" needs a pattern; add options = {{ pattern = "…" }})");
  const Pattern pattern(*source);
  if (auto needle = pattern.as_literal()) {
    if (line_feeds_hidden) std::ranges::transform(*needle, needle->begin(), swap_line_feeds);
    return grepping_literal(std::move(*needle), invert);
  }
  return [=](const TaskContext& /*context*/, Sink& next) {
    return std::make_unique<PatternGrep>(pattern, invert, line_feeds_hidden, next);
  };
}

}  // namespace

Operator prepare_grep(const Options& options) { return grepping(options, /*line_feeds_hidden=*/false); }

Operator prepare_row_grep(const Options& options) { return grepping(options, /*line_feeds_hidden=*/true); }

}  // namespace shoal::operators
