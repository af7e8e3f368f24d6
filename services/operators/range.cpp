// `range`: each task writes its contiguous share of the numbers.

#include <algorithm>
#include <charconv>

#include "operators/numeral.hpp"
#include "operators/steps.hpp"
#include "records/writer.hpp"
#include "shoal/options.hpp"

namespace shoal::operators {
namespace {

class NumberSource final : public Sink {
 public:
  NumberSource(std::uint64_t count, const TaskContext& context, Sink& next)
      : Sink(context.input),
        next_(next),
        first_(static_cast<std::uint64_t>(Uint128{count} * context.task / context.tasks)),
        end_(static_cast<std::uint64_t>(Uint128{count} * (context.task + 1) / context.tasks)) {}

  void put(Records /*records*/) override {}

  void finish() override {
    constexpr std::uint64_t numbers_per_round = 1024;
    records::Writer writer(next_);
    for (std::uint64_t number = first_; number < end_ && !next_.satisfied();) {
      const std::uint64_t round_end = number + std::min(numbers_per_round, end_ - number);
      char* out = writer.reserve(numbers_per_round * (max_uint64_digits + 1));
      for (; number < round_end; ++number) {
        out = std::to_chars(out, out + max_uint64_digits, number).ptr;
        *out++ = '\n';
      }
      writer.commit(out);
    }
    writer.flush();
  }

 private:
  Sink& next_;
  std::uint64_t first_;
  std::uint64_t end_;
};

}  // namespace

Operator prepare_range(const Options& options) {
  return [count = count_option(options, "count")](const TaskContext& context, Sink& next) {
    return std::make_unique<NumberSource>(count, context, next);
  };
}

}  // namespace shoal::operators
