#include "shoal/testing.hpp"

#include <doctest/doctest.h>

#include <filesystem>
#include <numeric>

#include "support/errors.hpp"

namespace shoal::test {
namespace {

using Outputs = std::vector<std::string>;

std::string joined(const Outputs& outputs) {
  return std::accumulate(outputs.begin(), outputs.end(), std::string());
}

std::string numbered_lines(int count) {
  std::string lines;
  for (int i = 0; i < count; ++i) lines += std::to_string(i) + '\n';
  return lines;
}

StreamingOperator appending() {
  return {.options = {"end"}, .prepare = [](const Options& options) {
            return for_each_record(
                [end = std::string(text_option(options, "end").value_or(""))](
                    std::string_view record, Emitter& out) { out.emit(std::string(record) + end); });
          }};
}

/// Passes its input on, and then tells the bytes of all ranks.
void copy_and_measure(GangTask& task) {
  std::uint64_t bytes = 0;
  task.input().read([&](const Block& block) {
    if (const auto at = block.bytes.find('x'); at != std::string_view::npos)
      task.input().reject(block.bytes.substr(at, 1), "no letters");
    bytes += block.bytes.size();
    task.output().put_block(block);
  });
  bytes = task.group().reduced(bytes, Reduce::sum);
  if (task.group().rank() + 1 == task.group().size()) task.emit(std::to_string(bytes));
}

TEST_CASE("a streaming operator's tasks get each record once, in order") {
  const auto lines = numbered_lines(3000);
  for (const std::uint32_t tasks : {1, 2, 7})
    CHECK(joined(test_operator(appending(), {tasks, {}, {lines}})) == lines);
  CHECK(test_operator(appending(), {2, {{"end", "!"}}, {"a\nb"}}) == Outputs{"a!\n", "b!\n"});
}

TEST_CASE("an unknown option, and a record that is none, are errors") {
  CHECK(contains(error_of([] { test_operator(appending(), {1, {{"ends", ""}}}); }), "did you mean \"end\""));
  CHECK(
      contains(error_of([] { test_operator(appending(), {1, {{"end", "\n"}}, {"a\n"}}); }), "no line feed"));
  auto fixed = appending();
  fixed.output = {4, 4};
  CHECK(contains(error_of([&] { test_operator(fixed, {1, {}, {"abc\n"}}); }), "emitted 3 bytes"));
}

TEST_CASE("a gang operator runs in process at any number of ranks, even more than it has records") {
  for (const int count : {0, 3, 5000}) {
    const auto lines = numbered_lines(count);
    for (const Rank ranks : {1, 2, 5, 16}) {
      CHECK(joined(test_gang({.run = copy_and_measure}, {.ranks = ranks, .inputs = {{"input", {lines}}}})) ==
            lines + std::to_string(lines.size()) + '\n');
    }
  }
}

TEST_CASE("a gang's test throws the error of the rank that failed, with the line that it rejected") {
  const GangTest test{.ranks = 3, .inputs = {{"input", {numbered_lines(5000) + "x\n"}}}};
  CHECK(error_of([&] { test_gang({.run = copy_and_measure}, test); }) ==
        "\"input\", in line 5001, no letters");
}

TEST_CASE("a gang's test refuses an input that a job could not give") {
  CHECK(contains(error_of([] { test_gang({.run = copy_and_measure}, {.inputs = {{"inptu", {}}}}); }),
                 "did you mean \"input\""));
}

TEST_CASE("blocks of numbers hold whole rows") {
  const auto count_rows = [](GangTask& task) {
    std::size_t bytes = 0;
    bool whole = true;
    task.input().read([&](const Block& block) {
      whole = whole && block.bytes.size() % 24 == 0;
      bytes += block.bytes.size();
    });
    task.emit(whole ? std::to_string(bytes / 24) : "cut");
  };
  const TestInput matrix{std::string(1001 * 24, '\0'),
                         {.element = Element{Element::Kind::floating, 8}, .row_length = 3}};
  CHECK(test_gang({.run = count_rows}, {.ranks = 2, .inputs = {{"input", matrix}}}) ==
        Outputs{"501\n", "500\n"});
}

TEST_CASE("an input cannot be read from within a reading") {
  const auto nested = [](GangTask& task) { task.input().read([&](const Block&) { task.input().read({}); }); };
  CHECK(contains(error_of([&] { test_gang({.run = nested}, {.inputs = {{"input", {"a\n"}}}}); }),
                 "one after the other"));
}

TEST_CASE("a test's own checkpoint folder goes with it") {
  const auto tell_folder = [](GangTask& task) {
    if (const auto folder = task.checkpoint_folder(); std::filesystem::is_directory(folder))
      task.emit(folder);
  };
  const auto outputs = test_gang({.run = tell_folder}, {.ranks = 2});
  REQUIRE(outputs[0].size() > 1);
  CHECK(outputs[0] == outputs[1]);
  CHECK_FALSE(std::filesystem::exists(outputs[0].substr(0, outputs[0].size() - 1)));
}

}  // namespace
}  // namespace shoal::test
