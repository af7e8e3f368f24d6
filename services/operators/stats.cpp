// `stats`: each task sums up its elements, and one task merges the summaries.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <type_traits>

#include "base/error.hpp"
#include "operators/numeral.hpp"
#include "operators/steps.hpp"
#include "records/lanes.hpp"
#include "records/scan.hpp"
#include "records/writer.hpp"

namespace shoal::operators {
namespace {

/// A `long double` holds every 64-bit integer exactly.
struct Summary {
  void merge(const Summary& other) {
    count += other.count;
    integer_sum += other.integer_sum;
    floating_sum += other.floating_sum;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    floating = floating || other.floating;
    has_nan = has_nan || other.has_nan;
  }

  std::uint64_t count = 0;
  Int128 integer_sum = 0;
  long double floating_sum = 0;
  long double min = std::numeric_limits<long double>::infinity();
  long double max = -std::numeric_limits<long double>::infinity();
  bool floating = false;
  bool has_nan = false;
};
static_assert(std::numeric_limits<long double>::digits >= 64);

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

template <std::size_t bytes>
using UnsignedOf =
    std::conditional_t<bytes == 1, std::uint8_t,
                       std::conditional_t<bytes == 2, std::uint16_t,
                                          std::conditional_t<bytes == 4, std::uint32_t, std::uint64_t>>>;

template <class Number, std::size_t bytes>
using Resized = std::conditional_t<
    std::is_floating_point_v<Number>, double,
    std::conditional_t<std::is_signed_v<Number>, std::make_signed_t<UnsignedOf<bytes>>, UnsignedOf<bytes>>>;

/// Sums up a piece of numbers in the machine's byte order. The loop keeps a total for each lane of a vector,
/// which lets the compiler use one, and is as exact as a plain loop.
template <class Number>
Summary summarize_piece(std::string_view bytes) {
  constexpr bool floating = std::is_floating_point_v<Number>;
  constexpr std::size_t lanes = 64 / sizeof(Number);
  // Twice the width holds the sum of a piece. A 64-bit sum wraps, and that of the high halves says how often.
  using Wide = Resized<Number, sizeof(Number) == 1 ? 4 : 2 * sizeof(Number)>;
  using Total = std::conditional_t<!floating && sizeof(Number) == 8, std::uint64_t, Wide>;
  constexpr bool wraps = !floating && sizeof(Number) == 8;
  using Limits = std::numeric_limits<Number>;

  std::array<Total, lanes> sums{};
  std::array<Wide, lanes> high_sums{};
  std::array<Number, lanes> mins;
  std::array<Number, lanes> maxes;
  mins.fill(floating ? Limits::infinity() : Limits::max());
  maxes.fill(floating ? -Limits::infinity() : Limits::lowest());
  const auto add = [&](std::size_t lane, const char* from) {
    const auto number = records::load<Number>(from);
    sums[lane] += number;
    if constexpr (wraps) high_sums[lane] += number >> 32;
    mins[lane] = number < mins[lane] ? number : mins[lane];
    maxes[lane] = number > maxes[lane] ? number : maxes[lane];
  };
  std::size_t at = 0;
  // The totals live in memory, so each takes four cache lines between its load and its store.
  for (; at + 256 <= bytes.size(); at += 256) {
    // The hardware's own prefetcher stops at the end of each page.
    for (std::size_t line = 0; line < 256; line += 64) __builtin_prefetch(bytes.data() + at + line + 4096);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const char* first = bytes.data() + at + lane * sizeof(Number);
      add(lane, first);
      add(lane, first + 64);
      add(lane, first + 128);
      add(lane, first + 192);
    }
  }
  for (; at < bytes.size(); at += sizeof(Number)) add(0, bytes.data() + at);

  Summary summary{.count = bytes.size() / sizeof(Number),
                  .min = static_cast<long double>(std::ranges::min(mins)),
                  .max = static_cast<long double>(std::ranges::max(maxes)),
                  .floating = floating};
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    if constexpr (floating) {
      summary.floating_sum += sums[lane];
    } else if constexpr (wraps) {
      const std::uint64_t low_sum = sums[lane] - (static_cast<std::uint64_t>(high_sums[lane]) << 32);
      summary.integer_sum += Int128{high_sums[lane]} * (Int128{1} << 32) + low_sum;
    } else {
      summary.integer_sum += sums[lane];
    }
  }
  if constexpr (floating) {
    // Infinities of both signs make a NaN too.
    for (at = 0; std::isnan(summary.floating_sum) && !summary.has_nan && at < bytes.size();
         at += sizeof(Number)) {
      summary.has_nan = std::isnan(records::load<Number>(bytes.data() + at));
    }
  }
  return summary;
}

/// Small enough that no lane's total overflows.
constexpr std::size_t summary_piece_bytes = std::size_t{128} << 10;

template <class Number>
Summary summarize_stored(std::string_view bytes, bool big_endian, char* scratch) {
  if (big_endian) {
    using Bits = UnsignedOf<sizeof(Number)>;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(Number)) {
      const std::uint64_t swapped = __builtin_bswap64(records::load<Bits>(bytes.data() + at));
      records::store(scratch + at, static_cast<Bits>(swapped >> (64 - 8 * sizeof(Number))));
    }
    bytes = {scratch, bytes.size()};
  }
  return summarize_piece<Number>(bytes);
}

using Summarizer = Summary (*)(std::string_view bytes, bool big_endian, char* scratch);

#if defined(__x86_64__)
template <class Number>
[[gnu::target("avx512bw,avx512dq,avx512vl"), gnu::flatten]] Summary summarize_with_avx512(
    std::string_view bytes, bool big_endian, char* scratch) {
  return summarize_stored<Number>(bytes, big_endian, scratch);
}

template <class Number>
[[gnu::target("avx2"), gnu::flatten]] Summary summarize_with_avx2(std::string_view bytes, bool big_endian,
                                                                  char* scratch) {
  return summarize_stored<Number>(bytes, big_endian, scratch);
}
#endif

template <class Number>
Summarizer fastest_summarizer() {
#if defined(__x86_64__)
  if (records::scanner().name == "avx512") return summarize_with_avx512<Number>;
  if (records::scanner().name == "avx2") return summarize_with_avx2<Number>;
#endif
  return summarize_stored<Number>;
}

template <class Signed>
Summarizer integer_summarizer(Element element) {
  return element.kind == Element::Kind::signed_integer ? fastest_summarizer<Signed>()
                                                       : fastest_summarizer<std::make_unsigned_t<Signed>>();
}

Summarizer summarizer_of(Element element) {
  if (element.kind == Element::Kind::floating) {
    return element.bytes == 4 ? fastest_summarizer<float>() : fastest_summarizer<double>();
  }
  if (element.bytes == 1) return integer_summarizer<std::int8_t>(element);
  if (element.bytes == 2) return integer_summarizer<std::int16_t>(element);
  if (element.bytes == 4) return integer_summarizer<std::int32_t>(element);
  return integer_summarizer<std::int64_t>(element);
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
