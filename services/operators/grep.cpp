// `grep`: the records that hold a match, or those that do not.

#include <utility>

#include "base/error.hpp"
#include "operators/filter.hpp"
#include "operators/options.hpp"
#include "operators/pattern.hpp"
#include "operators/steps.hpp"
#include "records/scan.hpp"
#include "records/writer.hpp"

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
        return keeping(
            [needle, invert, find = records::scanner().find_text](std::string_view record) {
              return (find(record, needle) != std::string_view::npos) != invert;
            },
            next);
      };
}

}  // namespace

Operator prepare_grep(const Options& options) {
  const bool invert = flag_option(options, "invert");
  const std::optional<std::string_view> source = text_option(options, "pattern");
  if (!source) fail(Fault::invalid, R"(operator "grep" needs a pattern; add options = {{ pattern = "…" }})");
  const Pattern pattern(*source);
  if (auto needle = pattern.as_literal()) return grepping_literal(std::move(*needle), invert);
  return [pattern, invert](const TaskContext& /*context*/, Sink& next) {
    return keeping([pattern, invert](std::string_view record) { return pattern.found_in(record) != invert; },
                   next);
  };
}

}  // namespace shoal::operators
