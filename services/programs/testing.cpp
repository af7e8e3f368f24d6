#include "shoal/testing.hpp"

#include <kj/common.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "programs/rank.hpp"
#include "programs/taker.hpp"

namespace shoal {
namespace {

constexpr std::uint64_t test_memory_bytes = 256 * mib;
/// Small, so that a short test already meets several blocks.
constexpr std::size_t test_block_bytes = 4 * kib;

programs::Taker collector(RecordFormat format, std::string& into) {
  return {format, [&into](const Block& block) { into += block.bytes; }};
}

/// Where a task's share starts: at a multiple of `unit`, or at a line if that is 0.
std::size_t share_start(std::string_view bytes, std::size_t unit, std::uint32_t task, std::uint32_t tasks) {
  const std::size_t at = bytes.size() * task / tasks;
  if (unit != 0) return std::min<std::size_t>(round_up(at, unit), bytes.size());
  return at == 0 ? 0 : std::min(bytes.find('\n', at - 1), bytes.size() - 1) + 1;
}

void feed_share(std::string_view bytes, std::uint32_t task, std::uint32_t tasks, Sink& sink) {
  const std::size_t unit = sink.format().record_bytes;
  const std::size_t end = share_start(bytes, unit, task + 1, tasks);
  const records::Buffer padded(test_block_bytes);
  for (std::size_t at = share_start(bytes, unit, task, tasks); at < end && !sink.satisfied();
       at += test_block_bytes)
    sink.put_bytes({padded.data(), bytes.copy(padded.data(), std::min(test_block_bytes, end - at), at)});
  if (!sink.satisfied()) sink.end_bytes();
}

class MemoryInput final : public programs::FedInput {
 public:
  MemoryInput(std::string name, const TestInput& input, const Group& group)
      : FedInput(std::move(name), input.shape),
        bytes_(input.bytes),
        rank_(group.rank()),
        ranks_(group.size()) {}

  [[nodiscard]] std::uint64_t expected_bytes() const override { return bytes_.size() / ranks_; }

 private:
  void feed(std::uint64_t /*row_length*/, Sink& sink) override { feed_share(bytes_, rank_, ranks_, sink); }

  void blame(std::uint64_t position, std::string_view problem) override {
    if (shape().element || shape().records.fixed()) return;
    const auto before = bytes_.substr(0, share_start(bytes_, 0, rank_, ranks_) + position);
    fail(Fault::failed, "{}, in line {}, {}", quote(name()), 1 + std::ranges::count(before, '\n'), problem);
  }

  std::string_view bytes_;
  Rank rank_;
  Rank ranks_;
};

void require_known(std::string_view kind, const auto& given, const std::vector<std::string>& known) {
  for (const auto& [name, value] : given) {
    if (std::ranges::count(known, name) == 0)
      fail(Fault::invalid, "the operator has no {} {}{}", kind, quote(name), suggest(name, known));
  }
}

}  // namespace

std::vector<std::string> test_operator(const StreamingOperator& subject, const OperatorTest& test) {
  require_known("option", test.options, subject.options);
  const Operator make = subject.prepare(test.options);
  const auto& [bytes, shape] = test.input;
  std::vector<std::string> outputs(test.tasks);
  for (std::uint32_t task = 0; task < test.tasks; ++task) {
    const TaskContext context{
        .task = task,
        .tasks = test.tasks,
        .input = shape.element ? RecordFormat{shape.element->bytes, shape.element->bytes} : shape.records,
        .memory_bytes = test_memory_bytes,
        .open_scratch = [] { return open_unnamed_file(open_temporary_folder().get()).release(); },
        .element = shape.element};
    auto output = collector(subject.output, outputs[task]);
    const auto running = make(context, output);
    feed_share(bytes, task, test.tasks, *running);
    running->finish();
  }
  return outputs;
}

std::vector<std::string> test_gang(const GangOperator& subject, const GangTest& test) {
  namespace fs = std::filesystem;
  require_known("option", test.options, subject.options);
  std::vector<std::string> inputs(subject.inputs.size());
  std::ranges::transform(subject.inputs, inputs.begin(), [](const auto& input) { return input.name; });
  require_known("input", test.inputs, inputs);
  if (subject.check) subject.check(test.options);
  const fs::path own_folder =
      fs::temp_directory_path() / fmt::format("shoal-checkpoints-{:016x}", random_u64());
  const auto on_exit = kj::defer([&] {
    std::error_code ignored;
    fs::remove_all(own_folder, ignored);
  });
  const auto make_folder = [&] {
    const fs::path folder = test.checkpoint_folder.empty() ? own_folder : fs::path(test.checkpoint_folder);
    fs::create_directories(folder);
    return folder.string();
  };

  std::vector<std::string> outputs(test.ranks);
  const auto run_one = [&](Group& group) {
    auto output = collector(subject.output, outputs[group.rank()]);
    const auto stated = test.placement.memory_bytes;
    programs::RankSetup setup{group, test.options, stated != 0 ? stated : test_memory_bytes,
                              {},    output,       make_folder};
    for (const auto& [name, input] : test.inputs)
      setup.inputs[name] = std::make_unique<MemoryInput>(name, input, group);
    programs::run_rank(subject, std::move(setup));
  };
  run_ranks(test.ranks, run_one, test.placement);
  return outputs;
}

}  // namespace shoal
