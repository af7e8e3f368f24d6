#include <algorithm>
#include <map>
#include <random>

#include "cluster/site.hpp"

namespace shoal::test {
namespace {

/// What an operator prints for `in.txt`, read in several splits.
std::string apply_operator(Site& site, const std::string& name, const std::string& options = "") {
  return site.run(stage("only", {R"(input = { files = "in.txt", split = 8 })", "operator = \"" + name + "\"",
                                 "options = { " + options + " }"}));
}

TEST_CASE("each operator gives its documented answer") {
  const auto site = either_site();

  write_text("in.txt", "The cat,\n  the\tdog\n\nends");
  CHECK(apply_operator(*site, "words") == "The\ncat,\nthe\ndog\nends\n");
  CHECK(apply_operator(*site, "words", R"(pattern = "[A-Za-z]+", lower = true)") ==
        "the\ncat\nthe\ndog\nends\n");
  CHECK(apply_operator(*site, "grep", R"(pattern = "[Tt]he")") == "The cat,\n  the\tdog\n");
  CHECK(apply_operator(*site, "grep", R"(pattern = "[Tt]he", invert = true)") == "\nends\n");

  write_text("in.txt", "b\t2\na\t10\nb\t-5\nc\t1\na\t10\n");
  CHECK(join_lines(sorted_lines_of(apply_operator(*site, "count"))) == "a\t2\nb\t2\nc\t1\n");
  CHECK(join_lines(sorted_lines_of(apply_operator(*site, "sum"))) == "a\t20\nb\t-3\nc\t1\n");
  CHECK(join_lines(sorted_lines_of(apply_operator(*site, "distinct"))) == "a\t10\nb\t-5\nb\t2\nc\t1\n");

  write_text("in.txt", "10\n9\n-3\n100\n2\n");
  CHECK(apply_operator(*site, "sort") == "-3\n10\n100\n2\n9\n");
  CHECK(apply_operator(*site, "sort", "numeric = true, reverse = true") == "100\n10\n9\n2\n-3\n");

  CHECK(site->run(stage("n", {R"(operator = "range")", "options = { count = 1000 }", "tasks = 7"})) ==
        join_lines(numbers_below(1000)));
}

TEST_CASE("a word count over many splits agrees with a plain tally") {
  const auto site = either_site();
  std::mt19937 random(1);
  std::map<std::string, int> tally;
  std::string text;
  for (int i = 0; i < 100'000; ++i) {
    const auto word = "w" + std::to_string(random() % (1 + random() % 5000));
    ++tally[word];
    text += word + (i % 9 == 0 ? '\n' : ' ');
  }
  write_text("in.txt", text);
  std::string expected;
  for (const auto& [word, count] : tally) expected += word + '\t' + std::to_string(count) + '\n';

  const auto out = site->run(
      stage("words", {R"(input = { files = "in.txt", split = "20KiB" })", R"(operator = "words")"}) +
      stage("counts", {R"(input = "words")", R"(operator = "count")"}));
  CHECK((sorted_lines_of(out) == lines_of(expected)));
}

TEST_CASE("sorted parts follow one another, and stay balanced when one key dominates") {
  const auto site = either_site();
  std::mt19937 random(2);
  Lines lines(60'000);
  for (auto& line : lines)
    line = std::to_string(random() % 5 == 0 ? random() % 1000 : 500) + '\t' + std::to_string(random());
  write_text("in.txt", join_lines(lines));
  site->run(stage("sorted", {R"(input = { files = "in.txt", split = "100KiB" })", R"(operator = "sort")",
                             "tasks = 6", R"(output = { dir = "out" })"}));

  std::ranges::sort(lines);
  const auto expected = join_lines(lines);
  std::string all;
  for (const auto& part : parts_of("out")) {
    CHECK(part.size() < expected.size() / 3);
    all += part;
  }
  CHECK((all == expected));
}

}  // namespace
}  // namespace shoal::test
