#include <doctest/doctest.h>

#include <map>

#include "operators/registry.hpp"
#include "pipeline.hpp"
#include "support/errors.hpp"

namespace shoal::test {
namespace {

Texts counts_of(const Texts& input, RecordFormat format) {
  std::map<std::string_view, std::size_t> counts;
  for (const std::string& record : input) ++counts[format.key_of(record)];
  Texts lines;
  for (const auto& [key, count] : counts) lines.push_back(std::string(key) + "\t" + std::to_string(count));
  return in_byte_order(lines);
}

std::string total_of(const Texts& values) {
  Texts input;
  for (const std::string& value : values) input.push_back("k\t" + value);
  return run("sum", {}, input, {.producers = 2}).joined().at(0).substr(2);
}

std::string thousandths(std::int64_t value) {
  const std::int64_t size = std::abs(value);
  std::string text = std::to_string(size / 1000) + "." + std::to_string(1000 + size % 1000).substr(1);
  while (text.back() == '0') text.pop_back();
  if (text.back() == '.') text.pop_back();
  return (value < 0 ? "-" : "") + text;
}

TEST_CASE("count gives each key once with its total, in memory and through scratch files") {
  int scratch_files = 0;
  for (int round = 0; round < 48; ++round) {
    Random random(round);
    const Setup setup = random_setup(random, format_for_round(random, round));
    Texts input = random_records(random, setup.format, round < 3 ? round : random() % 12'000);
    if (setup.format.fixed()) {
      for (std::string& record : input) {
        for (char& byte : record) byte = byte == '\t' || byte == '\n' ? 'z' : byte;
      }
    }
    const Outcome outcome = run("count", {}, input, setup);
    CAPTURE(round);
    REQUIRE(difference(in_byte_order(outcome.joined()), counts_of(input, setup.format)) == "");
    scratch_files += outcome.scratch_files;
  }
  CHECK(scratch_files > 0);
}

TEST_CASE("count is right where keys hardly repeat, and where they must be divided twice") {
  Texts input;
  for (int i = 0; i < 150'000; ++i) input.push_back(std::to_string(i % 149'000));
  const Texts expected = counts_of(input, {});
  const Outcome roomy = run("count", {}, input);
  CHECK(roomy.scratch_files == 0);
  CHECK(difference(in_byte_order(roomy.joined()), expected) == "");
  const Outcome tight = run("count", {}, input, {.memory_bytes = 100'000});
  CHECK(tight.scratch_files > 16);
  CHECK(difference(in_byte_order(tight.joined()), expected) == "");
}

TEST_CASE("count is right where long and short keys outgrow their tables in turn") {
  Texts input;
  for (int i = 0; i < 300'000; ++i) {
    const int key = i % 140'000;
    input.push_back(std::string(key % 3 == 0 ? 0 : key % 41, 'k') + std::to_string(key));
  }
  const Texts expected = counts_of(input, {});
  CHECK(difference(in_byte_order(run("count", {}, input).joined()), expected) == "");
  CHECK(difference(in_byte_order(run("count", {}, input, {.memory_bytes = 300'000}).joined()), expected) ==
        "");
}

TEST_CASE("sum and distinct are right where keys hardly repeat") {
  Texts input;
  Texts once;
  Texts totals;
  for (int i = 0; i < 150'000; ++i) {
    input.push_back(once.emplace_back(std::to_string(i) + "\t-0.50"));
    const bool twice = i >= 149'000;
    if (twice) input.push_back(once.back());
    totals.push_back(std::to_string(i) + (twice ? "\t-1" : "\t-0.5"));
  }
  CHECK(difference(in_byte_order(run("sum", {}, input).joined()), in_byte_order(totals)) == "");
  CHECK(difference(in_byte_order(run("distinct", {}, input).joined()), in_byte_order(once)) == "");
}

TEST_CASE("a task combines its records again once their keys begin to repeat") {
  struct Counter final : Sink {
    Counter() : Sink({}) {}
    void put(Records records) override { seen += records.size(); }
    std::size_t seen = 0;
  } next;
  const TaskContext context{.memory_bytes = 100'000};
  const auto combiner = operators::built_in().at("count.partial")({})(context, next);
  std::string text;
  for (int i = 0; i < 300'000; ++i) text += std::to_string(std::min(i, 10'000)) + '\n';
  combiner->put_block({{(text + std::string(padding_bytes, 'x')).data(), text.size()}});
  combiner->finish();
  CHECK(next.seen > 10'000);
  CHECK(next.seen < 50'000);
}

TEST_CASE("count refuses a fixed-size key that cannot be part of a line") {
  CHECK(contains(error_of([] { run("count", {}, {"a\nb"}, {.format = {3, 2}}); }), "would break its line"));
}

TEST_CASE("distinct gives each record once, in memory and through scratch files") {
  int scratch_files = 0;
  for (int round = 0; round < 32; ++round) {
    Random random(round);
    const Setup setup = random_setup(random, format_for_round(random, round));
    const Texts input = random_records(random, setup.format, round < 3 ? round : random() % 12'000);
    Texts expected;
    for (const std::string& record : in_byte_order(input)) {
      if (expected.empty() || expected.back() != record) expected.push_back(record);
    }
    const Outcome outcome = run("distinct", {}, input, setup);
    CAPTURE(round);
    REQUIRE(difference(in_byte_order(outcome.joined()), expected) == "");
    scratch_files += outcome.scratch_files;
  }
  CHECK(scratch_files > 0);
}

TEST_CASE("sum adds decimals exactly, in memory and through scratch files") {
  int scratch_files = 0;
  for (int round = 0; round < 12; ++round) {
    Random random(round);
    std::map<std::string, std::int64_t> totals;
    Texts input;
    for (int i = 0; i < round * 1000; ++i) {
      const std::string key = std::string(random() % 2 * 14, 'k') + std::to_string(random() % 2000);
      const auto value = static_cast<std::int64_t>(random()) >> (8 + random() % 56);
      totals[key] += value;
      input.push_back(key + "\t" + (random() % 4 == 0 ? std::to_string(value) + "e-3" : thousandths(value)));
    }
    Texts expected;
    for (const auto& [key, total] : totals) expected.push_back(key + "\t" + thousandths(total));
    const Outcome outcome = run("sum", {}, input, random_setup(random, {}));
    CAPTURE(round);
    REQUIRE(difference(in_byte_order(outcome.joined()), expected) == "");
    scratch_files += outcome.scratch_files;
  }
  CHECK(scratch_files > 0);
}

TEST_CASE("a sum loses no digit, and is written in its shortest form") {
  CHECK(total_of({"0.1", "0.2"}) == "0.3");
  CHECK(total_of({"-0.5", "0.50", "-0"}) == "0");
  CHECK(total_of({"9999999999999999999", "18446744073709551616"}) == "28446744073709551615");
  CHECK(total_of({"1e25", "1e-36", "-1e25"}) == "0.000000000000000000000000000000000001");
  CHECK(total_of({"-.0000000000000000001", "-1."}) == "-1.0000000000000000001");
  CHECK(total_of({" +2 ", "3\tmore\tfields"}) == "5");
}

TEST_CASE("sum quotes a record that has no number, or one with too many digits") {
  for (const char* value : {"", "-", ".", "12x", "1,5", "1e", "1.2.3", "1 2", "nan", "0x10", "5\r", "\t5"}) {
    CAPTURE(value);
    CHECK(contains(error_of([&] { total_of({"1", value}); }), "expected a key, a tab and a number"));
  }
  CHECK(contains(error_of([] { run("sum", {}, {"17"}); }), "cannot sum the record \"17\""));
  CHECK(contains(error_of([] { total_of({"1e26"}); }), "only 26 digits fit before the point"));
  CHECK(contains(error_of([] { total_of({"1e99999999999999999999"}); }), "overflow"));
  CHECK(contains(error_of([] { total_of({"1e-37"}); }), "round it to 36 digits"));
}

}  // namespace
}  // namespace shoal::test
