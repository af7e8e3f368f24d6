#include <algorithm>
#include <limits>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

template <class Number>
std::string bytes_of(const std::vector<Number>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)};
}

/// What `stats` prints, with blanks for its tabs and line ends.
std::string stats_of(Site& site, const std::string& bytes, const std::string& view) {
  write_text("in.bin", bytes);
  auto text = site.run(stage("stats", {"input = { files = 'in.bin', split = 3000, view = { " + view + " } }",
                                       R"(operator = "stats")"}));
  std::ranges::replace_if(text, [](char byte) { return byte == '\t' || byte == '\n'; }, ' ');
  return text;
}

constexpr const char* thirds =
    "views = [{ etype = 'int16', extent = 6, blocks = [[0, 1]] }, { etype = 'int16', extent = 6, blocks = "
    "[[1, 2]] },"
    " { etype = 'int16', extent = 6, blocks = [[3, 3]] }]";

TEST_CASE("three tasks copy a file through interleaved views, though one is retried") {
  const auto site = either_site();
  write_text("in.bin", "aabbccddeeffgghhiijjkkllmmnn");
  site->run(
      stage("copy",
            {std::string("input = { files = 'in.bin', ") + thirds + " }", "retries = 1",
             shell("if [ $SHOAL_TASK$SHOAL_ATTEMPT = 10 ]; then tr a-z X; exit 1; fi; tee seen.$SHOAL_TASK"),
             std::string("output = { file = 'out.bin', ") + thirds + " }"}));
  CHECK(read_text("seen.1") == "bbcchhiinn");
  CHECK(read_text("out.bin") == read_text("in.bin"));
}

TEST_CASE("stats sums integers of every width exactly") {
  Site site;
  const auto check_extremes = [&]<class Number>(Number, const std::string& etype, const std::string& sum) {
    using Limits = std::numeric_limits<Number>;
    std::vector<Number> numbers(1000, Limits::max());
    numbers[777] = Limits::min();
    CHECK_MENTIONS(stats_of(site, bytes_of(numbers), "etype = '" + etype + "'"),
                   "count 1000 sum " + sum + " min " + std::to_string(Limits::min()) + " max " +
                       std::to_string(Limits::max()) + " ");
  };
  check_extremes(std::int8_t{}, "int8", "126745");
  check_extremes(std::uint8_t{}, "uint8", "254745");
  check_extremes(std::int16_t{}, "int16", "32701465");
  check_extremes(std::uint16_t{}, "uint16", "65469465");
  check_extremes(std::int32_t{}, "int32", "2143188679705");
  check_extremes(std::uint32_t{}, "uint32", "4290672327705");
  check_extremes(std::int64_t{}, "int64", "9204925292781066255385");
  check_extremes(std::uint64_t{}, "uint64", "18428297329635842063385");
  CHECK_MENTIONS(
      stats_of(site, bytes_of(std::vector(100, std::numeric_limits<std::int64_t>::min())), "etype = 'int64'"),
      "sum -922337203685477580800 ");
}

TEST_CASE("stats reads either byte order, and follows NumPy for NaN") {
  Site site;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  CHECK(stats_of(site, "\x01\x02\xff\xfe", "etype = 'int16', endian = 'big'") ==
        "count 2 sum 256 min -2 max 258 mean 128 ");
  CHECK(stats_of(site, bytes_of(std::vector(100, -0.25F)), "etype = 'float32'") ==
        "count 100 sum -25 min -0.25 max -0.25 mean -0.25 ");
  CHECK(stats_of(site, bytes_of(std::vector{infinity, -infinity}), "etype = 'float64'") ==
        "count 2 sum nan min -inf max inf mean nan ");
  CHECK(stats_of(site, bytes_of(std::vector{1.0, std::numeric_limits<double>::quiet_NaN()}),
                 "etype = 'float64'") == "count 2 sum nan min nan max nan mean nan ");
  CHECK(stats_of(site, "", "etype = 'int32'") == "count 0 sum 0 min nan max nan mean nan ");
}

TEST_CASE("a view's elements are fixed-size records to other operators") {
  Site site;
  write_text("in.bin", "dd..aa..cc..bb");
  CHECK(site.run(
            stage("sorted",
                  {"input = { files = 'in.bin', view = { etype = 'int16', extent = 2, blocks = [[0, 1]] } }",
                   R"(operator = "sort")", "tasks = 2"})) == "aabbccdd");
}

TEST_CASE("a view that cannot work is refused before any task starts") {
  Site site;
  write_text("in.bin", "0123456789");
  const std::vector<std::pair<Words, std::string>> cases{
      {{"input = { files = 'in.bin', view = { shape = [11] } }", shell("touch ran")},
       "the view needs 11 bytes"},
      {{"input = { files = 'in.bin' }", R"(operator = "stats")"}, "of a view"},
      {{"input = { files = 'in.bin', view = {} }", R"(operator = "distinct")"}, "state etype"},
      {{"input = { files = 'in.bin', view = { etype = 'int16' } }", R"(operator = "sort")",
        "options = { numeric = true }"},
       "binary elements as decimal text"},
      {{"input = { files = 'in.bin' }", R"(operator = "count")", "output = { file = 'out.csv' }"},
       "gives tsv rows"},
      {{shell("touch ran"), "output = { file = 'out', views = [{}, { displacement = 9 }] }"},
       "tasks 0 and 1 overlap"},
      {{shell("touch ran"), "tasks = 2", std::string("output = { file = 'out', ") + thirds + " }"},
       "lists 3 for the 2 tasks"}};
  for (const auto& [keys, clue] : cases) {
    const auto outcome = site.try_run(stage("s", keys));
    CHECK(outcome.status == 2);
    CHECK_MENTIONS(outcome.err, clue);
  }
  CHECK(entries_of(".") == Lines{"in.bin"});
}

}  // namespace
}  // namespace shoal::test
