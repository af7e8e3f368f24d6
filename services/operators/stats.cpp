// `stats`: each task sums up its elements, and one task merges the summaries.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "base/error.hpp"
#include "operators/steps.hpp"
#include "operators/summary.hpp"
#include "records/writer.hpp"

namespace shoal::operators {
namespace {

/// A summary travels as a line of text, which is exact and the same on every machine.
std::string summary_record(const Summary& summary) {
  return fmt::format("stats\t{} {} {} {:d} {:d} {:a} {:a} {:a}\n", summary.count,
                     static_cast<std::uint64_t>(summary.integer_sum >> 64),
                     static_cast<std::uint64_t>(summary.integer_sum), summary.floating, summary.has_nan,
                     summary.floating_sum, summary.min, summary.max);
}

Summary parse_summary(std::string_view record) {
  std::string text(record.substr(record.find('\t') + 1));
  char* at = text.data();
  // A braced list is evaluated in order.
  const std::array<std::uint64_t, 5> whole{std::strtoull(at, &at, 10), std::strtoull(at, &at, 10),
                                           std::strtoull(at, &at, 10), std::strtoull(at, &at, 10),
                                           std::strtoull(at, &at, 10)};
  return {.count = whole[0],
          .integer_sum = static_cast<Int128>(Uint128{whole[1]} << 64 | whole[2]),
          .floating_sum = std::strtold(at, &at),
          .min = std::strtold(at, &at),
          .max = std::strtold(at, &at),
          .floating = whole[3] != 0,
          .has_nan = whole[4] != 0};
}

void put_text(std::string_view text, Sink& next) {
  records::Writer writer(next, text.size());
  writer.commit(std::ranges::copy(text, writer.reserve(text.size())).out);
  writer.flush();
}

/// Gives one record. Its key is the same for all tasks, so that one task gets them all.
class PartialStats final : public records::BlockSink {
 public:
  PartialStats(Element element, Sink& next)
      : BlockSink({element.bytes, element.bytes}),
        next_(next),
        summarize_(summarizer_of(element)),
        big_endian_(element.big_endian),
        scratch_(big_endian_ ? summary_piece_bytes : 0) {}

  void put_block(const Block& block) override {
    for (std::size_t at = 0; at < block.bytes.size(); at += summary_piece_bytes) {
      summary_.merge(summarize_(block.bytes.substr(at, summary_piece_bytes), big_endian_, scratch_.data()));
    }
  }

  void finish() override { put_text(summary_record(summary_), next_); }

 private:
  Sink& next_;
  Summarizer summarize_;
  bool big_endian_;
  records::Buffer scratch_;
  Summary summary_;
};

class FinalStats final : public Sink {
 public:
  explicit FinalStats(Sink& next) : Sink({}), next_(next) {}

  void put(Records records) override {
    for (const std::string_view record : records) summary_.merge(parse_summary(record));
    has_input_ = has_input_ || !records.empty();
  }

  void finish() override {
    if (!has_input_) return;
    const Summary& all = summary_;
    const long double sum = all.floating_sum + static_cast<long double>(all.integer_sum);
    const auto decimal = [](long double number) {
      return std::isnan(number) ? "nan" : fmt::format("{}", static_cast<double>(number));
    };
    const auto extreme = [&](long double number) {
      if (all.count == 0 || all.has_nan) return std::string("nan");
      return all.floating ? decimal(number) : fmt::format("{}", static_cast<Int128>(number));
    };
    put_text(fmt::format("count\t{}\nsum\t{}\nmin\t{}\nmax\t{}\nmean\t{}\n", all.count,
                         all.floating ? decimal(sum) : fmt::format("{}", all.integer_sum), extreme(all.min),
                         extreme(all.max), all.count == 0 ? "nan" : decimal(sum / all.count)),
             next_);
  }

 private:
  Sink& next_;
  Summary summary_;
  bool has_input_ = false;
};

}  // namespace

Operator prepare_partial_stats(const Options& /*options*/) {
  return [](const TaskContext& context, Sink& next) {
    if (!context.element) {
      fail(Fault::invalid, R"(operator "stats" reads the numbers of a .npy file or of a view; )"
                           R"(add one to the input, such as view = {{ etype = "float64" }})");
    }
    return std::make_unique<PartialStats>(*context.element, next);
  };
}

Operator prepare_final_stats(const Options& /*options*/) {
  return [](const TaskContext& /*context*/, Sink& next) { return std::make_unique<FinalStats>(next); };
}

}  // namespace shoal::operators
