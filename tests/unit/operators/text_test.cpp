#include <doctest/doctest.h>

#include "operators/catalog.hpp"
#include "operators/pattern.hpp"
#include "operators/registry.hpp"
#include "pipeline.hpp"
#include "support/errors.hpp"

namespace shoal::test {
namespace {

Texts split_at(const Texts& lines, std::string_view separators) {
  Texts words;
  for (const std::string& line : lines) {
    for (std::size_t at = line.find_first_not_of(separators); at < line.size();) {
      const std::size_t end = line.find_first_of(separators, at);
      words.push_back(line.substr(at, end - at));
      at = line.find_first_not_of(separators, end);
    }
  }
  return words;
}

struct Lines final : Sink {
  Lines() : Sink({}) {}
  void put(Records records) override { seen.insert(seen.end(), records.begin(), records.end()); }
  Texts seen;
};

TEST_CASE("words are parted by ASCII white space alone") {
  for (int round = 0; round < 20; ++round) {
    Random random(round);
    const Texts input = random_records(random, {}, round * 100);
    CAPTURE(round);
    REQUIRE(difference(run("words", {}, input, random_setup(random, {})).joined(),
                       split_at(input, " \t\v\f\r")) == "");
  }
}

TEST_CASE("a pattern finds the same words by the scans for a class as through RE2") {
  for (int round = 0; round < 12; ++round) {
    Random random(round);
    Texts input = random_records(random, {}, 200);
    input.emplace_back("naïve 日本語 caf\xe9 A_1");
    for (const std::string pattern : {"[a-b0-4]+", "[^a ]+", "\\S+", "\\w+", "\\D+", "[[:alpha:]]+", "\\pL+",
                                      "\\P{Han}+", "[\\pN\\]é-ï日]+", "[^\\pL\\s]+", "[ab]+[ab]+"}) {
      CAPTURE(pattern);
      REQUIRE(difference(run("words", {{"pattern", pattern}}, input).joined(),
                         run("words", {{"pattern", "(?:" + pattern + ")"}}, input).joined()) == "");
    }
  }
}

TEST_CASE("words are a pattern's matches that are not empty") {
  CHECK(run("words", {{"pattern", "a*"}}, {"baab", "", "éa"}).joined() == Texts{"aa", "a"});
  CHECK(run("words", {{"pattern", "^."}}, {"éa", "bc"}).joined() == Texts{"é", "b"});
  CHECK(run("words", {{"pattern", "\\pL+"}}, {"caf\xe9, 日本"}).joined() == Texts{"caf\xe9", "日本"});
}

TEST_CASE("lower maps each word to lower case, and leaves bytes that are not UTF-8") {
  CHECK(run("words", {{"lower", "true"}}, {"@AZ[ ÉCOLE ПРИВЕТ ȺȺȺ Ａ𐐀 A\xff\xc3 SIXTEENLETTERSANDÜBER"})
            .joined() ==
        Texts{"@az[", "école", "привет", "ⱥⱥⱥ", "ａ𐐨", "a\xff\xc3", "sixteenlettersandüber"});
}

TEST_CASE("a count that follows words in one task still ends a key at a tab in a word") {
  const OperatorRegistry registry = operators::built_in();
  const auto count_words = [&](const Options& options) {
    const TaskContext context;
    Lines lines;
    const auto count = registry.at("count.partial")({})(context, lines);
    const std::string text = "a\tb a\tsixteen-or-more-bytes\n";
    registry.at("words")(options)(context, *count)
        ->put_block({{(text + std::string(padding_bytes, 'x')).data(), text.size()}});
    count->finish();
    return in_byte_order(lines.seen);
  };
  CHECK(count_words({}) == Texts{"a\t2", "b\t1", "sixteen-or-more-bytes\t1"});
  CHECK(count_words({{"pattern", "[^ ]+"}}) == Texts{"a\t2"});
}

TEST_CASE("grep keeps the records with a match, or those without, in order") {
  for (int round = 0; round < 32; ++round) {
    Random random(round);
    const Setup setup = random_setup(random, format_for_round(random, round));
    const Texts input = random_records(random, setup.format, round * 30);
    const std::string needle = Texts{"a", "a\ta", "aaa", "a\na"}[random() % 4];
    const bool invert = random() % 2 == 0;
    Texts expected;
    for (const std::string& record : input) {
      if (contains(record, needle) != invert) expected.push_back(record);
    }
    for (const std::string& pattern : {needle, "(" + needle + ")"}) {
      const Options options{{"pattern", pattern}, {"invert", invert ? "true" : "false"}};
      CAPTURE(round);
      REQUIRE(difference(run("grep", options, input, setup).joined(), expected) == "");
    }
  }
}

TEST_CASE("grep anchors at each record's ends, and reads escapes") {
  const Texts input{"a.b", "axb", "", "ba.b", "a\377b"};
  CHECK(run("grep", {{"pattern", "^a.b$"}}, input).joined() == Texts{"a.b", "axb", "a\377b"});
  CHECK(run("grep", {{"pattern", "a\\.b"}}, input).joined() == Texts{"a.b", "ba.b"});
  CHECK(run("grep", {{"pattern", "^$"}}, input).joined() == Texts{""});
  CHECK(run("grep", {{"pattern", ""}}, input).joined() == input);
}

TEST_CASE("grep finds the same among many lines as in each alone") {
  Random random(1);
  Texts input(3000);
  for (std::string& line : input) {
    while (random() % 16 != 0 && line.size() < 3) line += Texts{"a", "b", "c", "é", " ", "1"}[random() % 6];
  }
  for (const char* source : {"^$", "^ab", "b$", "^.$", "a\\sb", "a[^c]b", "(?s)a.b", "\\bé1\\b", "\\Aab",
                             "ab\\z", "(?-m)^ab", "a\\Cb", "a\\nb", "x", "aaa|\\n", "(?i)AB\\B"}) {
    const operators::Pattern pattern(source);
    for (const bool invert : {false, true}) {
      Texts expected;
      for (const std::string& line : input) {
        const std::string padded = line + std::string(padding_bytes, 'x');
        if (pattern.found_in({padded.data(), line.size()}) != invert) expected.push_back(line);
      }
      const Options options{{"pattern", source}, {"invert", invert ? "true" : "false"}};
      CAPTURE(source);
      CHECK(difference(run("grep", options, input).joined(), expected) == "");
    }
  }
}

TEST_CASE("range shares its numbers among the tasks in order") {
  for (const int count : {0, 3, 70'000}) {
    Texts expected;
    for (int i = 0; i < count; ++i) expected.push_back(std::to_string(i));
    CHECK(difference(run("range", {{"count", std::to_string(count)}}, {}, {.consumers = 7}).joined(),
                     expected) == "");
  }
  CHECK(run("range", {}, {}).joined().empty());
}

TEST_CASE("the catalog refuses wrong options and formats before any task runs") {
  const auto error = [](const job::OperatorCall& call, RecordFormat format = {}) {
    return error_of([&] { static_cast<void>(operators::catalog().expand(call, format)); });
  };
  CHECK(contains(error({"grep"}), "needs a pattern"));
  CHECK(contains(error({"grep", {{"pattern", "a("}}}), "pattern \"a(\" is not in RE2's syntax"));
  CHECK(contains(error({"sort", {{"numeric", "yes"}}}), "true or false, not \"yes\""));
  CHECK(contains(error({"sort", {{"revers", "true"}}}), "did you mean \"reverse\""));
  CHECK(contains(error({"range", {{"count", "-1"}}}), "whole number"));
  CHECK(contains(error({"sum"}, {8, 4}), "fixed-size records"));
}

}  // namespace
}  // namespace shoal::test
