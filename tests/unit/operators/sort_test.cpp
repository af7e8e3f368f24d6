#include <doctest/doctest.h>

#include <algorithm>
#include <map>

#include "pipeline.hpp"

namespace shoal::test {
namespace {

Texts in_key_order(Texts records, RecordFormat format = {}) {
  std::ranges::sort(records, {},
                    [format](std::string_view record) { return std::pair(format.key_of(record), record); });
  return records;
}

std::size_t largest_part(const Outcome& outcome) {
  std::size_t largest = 0;
  for (const Texts& part : outcome.parts) largest = std::max(largest, part.size());
  return largest;
}

/// Notes each key's part, and returns false if it is known to lie in another.
bool note_homes(const Outcome& outcome, RecordFormat format, std::map<std::string, std::size_t>& homes) {
  for (std::size_t part = 0; part < outcome.parts.size(); ++part) {
    for (const std::string& record : outcome.parts[part]) {
      if (homes.emplace(format.key_of(record), part).first->second != part) return false;
    }
  }
  return true;
}

TEST_CASE("sort orders by key and then by the rest, in memory and through scratch files") {
  int scratch_files = 0;
  for (int round = 0; round < 80; ++round) {
    Random random(round);
    const Setup setup = random_setup(random, format_for_round(random, round));
    const Texts input = random_records(random, setup.format, round < 4 ? round : random() % 8000);
    const bool reverse = round % 3 == 0;
    Texts expected = in_key_order(input, setup.format);
    if (reverse) std::ranges::reverse(expected);
    const Outcome outcome = run("sort", {{"reverse", reverse ? "true" : "false"}}, input, setup);
    CAPTURE(round);
    REQUIRE(difference(outcome.joined(), expected) == "");
    scratch_files += outcome.scratch_files;
  }
  CHECK(scratch_files > 20);
}

TEST_CASE("sort handles more records than fit the cache, whether shuffled, in order or reversed") {
  Random random(1);
  Texts input(70'000);
  for (std::string& line : input)
    line = (random() % 2 == 0 ? "https://example.org/" : "") + std::to_string(random() % 99'999);
  Texts expected = in_byte_order(input);
  CHECK(difference(run("sort", {}, input).joined(), expected) == "");
  CHECK(difference(run("sort", {}, expected).joined(), expected) == "");
  CHECK(difference(run("sort", {}, {expected.rbegin(), expected.rend()}).joined(), expected) == "");
}

TEST_CASE("sort spills only past its memory") {
  const Texts input(10'000, std::string(100, 'x'));
  CHECK(run("sort", {}, input, {.memory_bytes = 2'000'000}).scratch_files == 0);
  CHECK(run("sort", {}, input, {.memory_bytes = 1'000'000}).scratch_files == 1);
}

TEST_CASE("numeric sort agrees with the values, however they are written") {
  for (int round = 0; round < 20; ++round) {
    Random random(round);
    std::vector<std::pair<std::int64_t, std::string>> numbers;
    for (int i = 0; i < 3000; ++i) {
      // Some differ only beyond the digits that a prefix holds.
      const std::uint64_t size =
          random() % 3 == 0 ? 123'456'789'012'345'000 + random() % 500 : random() >> (2 + random() % 62);
      const bool negative = random() % 2 == 0;
      std::string text = std::string(random() % 4 == 0 ? 2 : 0, '0') + std::to_string(size);
      if (text.size() < 2 || random() % 4 == 0) {
        text += "e-2";
      } else {
        text.insert(text.size() - 2, ".");
      }
      numbers.emplace_back(static_cast<std::int64_t>(size) * (negative ? -1 : 1),
                           (negative ? "-" : "") + text + (random() % 2 == 0 ? "\t9" : ""));
    }
    Texts input;
    for (const auto& [value, text] : numbers) input.push_back(text);
    std::ranges::sort(numbers);
    const bool reverse = round % 2 == 0;
    if (reverse) std::ranges::reverse(numbers);
    Texts expected;
    for (const auto& [value, text] : numbers) expected.push_back(text);
    const Options options{{"numeric", "true"}, {"reverse", reverse ? "true" : "false"}};
    CAPTURE(round);
    REQUIRE(difference(run("sort", options, input, random_setup(random, {})).joined(), expected) == "");
  }
}

TEST_CASE("numeric sort puts keys with no number first, and is exact at any size") {
  const Texts expected{"",         "\t5",    "-", "abc",     "-1e2000", "-1e1999", "-3",
                       "-1e-2000", "-0",     "0", "1e-2000", ".5",      "1e",      " 2",
                       "+2.5",     "3 cats", "9", "1E1",     "11.",     "1e1999",  "1e2000"};
  CHECK(difference(run("sort", {{"numeric", "true"}}, in_byte_order(expected)).joined(), expected) == "");
}

TEST_CASE("numeric sort reads no further than a fixed-size record's key") {
  CHECK(run("sort", {{"numeric", "true"}}, {"1000", " 999", "0299"}, {.format = {4, 2}}).joined() ==
        Texts{"0299", " 999", "1000"});
}

TEST_CASE("sort's parts are balanced when one key, or one record, dominates") {
  for (int round = 0; round < 4; ++round) {
    Random random(round);
    Texts input(60'000);
    for (std::string& line : input) {
      line = random() % 10 < 8 ? "500\t" : std::to_string(random() % 1000) + "\t";
      if (round < 2) line += std::to_string(random());
    }
    const Outcome outcome =
        run("sort", {}, input, {.producers = 3, .consumers = 8, .from_stage = round % 2 == 0});
    CAPTURE(round);
    CHECK(largest_part(outcome) < input.size() / 8 * 5 / 4);
    CHECK(difference(outcome.joined(), in_key_order(input)) == "");
  }
}

TEST_CASE("a range exchange keeps each key whole, and its sorted parts follow one another") {
  for (int round = 0; round < 40; ++round) {
    Random random(round);
    const Setup setup = random_setup(random, format_for_round(random, round));
    const Texts input = random_records(random, setup.format, round == 0 ? 0 : random() % 3000);
    const Outcome outcome = run_exchange("range", true, input, setup);
    std::map<std::string, std::size_t> homes;
    CAPTURE(round);
    REQUIRE(note_homes(outcome, setup.format, homes));
    REQUIRE(difference(outcome.joined(), in_key_order(input, setup.format)) == "");
  }
}

TEST_CASE("a range exchange gives a dominant key a part of its own") {
  Texts input(5000, "500\tx");
  for (int key = 1000; key < 7000; key += 2) input.push_back(std::to_string(key) + "\tx");
  CHECK(largest_part(run_exchange("range", false, input, {.consumers = 4, .from_stage = true})) == 5000);
}

TEST_CASE("a hash exchange sends a key to the same part from any stage, and spreads the keys") {
  Texts lines;
  Texts fixed;
  for (int key = 1000; key < 9000; ++key) {
    lines.push_back(std::to_string(key) + (key % 2 == 0 ? "" : "\tleft"));
    fixed.push_back(std::to_string(key) + "right");
  }
  const Outcome left = run_exchange("hash", false, lines, {.producers = 2, .consumers = 5});
  std::map<std::string, std::size_t> homes;
  CHECK(note_homes(left, {}, homes));
  CHECK(note_homes(run_exchange("hash", false, fixed, {.format = {9, 4}, .consumers = 5}), {9, 4}, homes));
  CHECK(difference(in_byte_order(left.joined()), lines) == "");
  CHECK(largest_part(left) < 1800);
}

TEST_CASE("rebalancing spreads even one record from each producer") {
  const Outcome outcome = run_exchange("rebalance", false, Texts(12, "x"), {.producers = 12, .consumers = 4});
  CHECK(outcome.parts == std::vector<Texts>(4, Texts(3, "x")));
}

}  // namespace
}  // namespace shoal::test
