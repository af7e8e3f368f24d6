// To search further, set SHOAL_SQL_SEEDS to a number of queries, and SHOAL_SQL_FIRST_SEED to where they
// start. One in SHOAL_SQL_WIDE_EVERY of them runs at 257 tasks too.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "generator.hpp"
#include "support/errors.hpp"

namespace shoal::sql {
namespace {

constexpr std::uint32_t usual_seeds = 24;

std::uint32_t setting(const char* name, std::uint32_t otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text == nullptr ? otherwise : std::stoul(text);
}

/// Returns the explanation.
std::string check_answer(Rig& rig, const RandomQuery& query, const Lines& expected, std::uint32_t tasks) {
  INFO("at ", tasks, " tasks");
  Outcome outcome;
  const auto error = test::error_of([&] { outcome = rig.run(query.text, tasks); });
  INFO(outcome.explanation);
  const auto difference =
      error != "no error"
          ? error
          : first_difference(query.is_ordered ? outcome.rows : sorted(outcome.rows), expected);
  CHECK(difference == "");
  CHECK_FALSE(test::contains(outcome.explanation, "Error"));
  CHECK_FALSE(test::contains(outcome.explanation, "cannot be cut"));
  return outcome.explanation;
}

}  // namespace

TEST_CASE("random queries give one DuckDB's answer at 1, 2, 7 and 257 tasks") {
  Rig rig;
  add_random_tables(rig);
  const auto first = setting("SHOAL_SQL_FIRST_SEED", 0);
  const auto seeds = setting("SHOAL_SQL_SEEDS", usual_seeds);
  const auto wide_every = setting("SHOAL_SQL_WIDE_EVERY", 100);
  Lines plans;
  for (auto seed = first; seed < first + seeds; ++seed) {
    const RandomQuery query = random_query(seed);
    INFO("seed ", seed, ": ", query.text);
    Lines expected;
    const auto error = test::error_of([&] { expected = rig.reference(query.text); });
    // About one query in a thousand is too much for the reference.
    if (error.starts_with("Out of Memory")) continue;
    REQUIRE(error == "no error");
    if (!query.is_ordered) expected = sorted(std::move(expected));
    rig.memory_bytes = seed % 4 == 3 ? kib : 256 * mib;
    if (seed % 4 == 0 || seeds != usual_seeds) check_answer(rig, query, expected, 1);
    for (const std::uint32_t tasks : {2, 7}) plans.push_back(check_answer(rig, query, expected, tasks));
    if (seed % wide_every == 0) check_answer(rig, query, expected, 257);
    if (test::contains(query.text, " OVER ")) {
      rig.memory_bytes = kib;
      rig.known_lessons = window_lesson;
      check_answer(rig, query, expected, 1 + seed % 2);
      rig.known_lessons.clear();
    }
  }

  if (seeds < usual_seeds) return;
  // The planner falls back to one task where it fails, so right answers alone would prove little.
  const auto percent_with = [&](std::string_view words) {
    const auto count =
        std::ranges::count_if(plans, [&](const std::string& plan) { return test::contains(plan, words); });
    return 100.0 * static_cast<double>(count) / static_cast<double>(plans.size());
  };
  CHECK(percent_with("as one DuckDB") < 2);
  CHECK(percent_with("a part of the query in one task") < 8);
  CHECK(percent_with("join in one task") < 10);
  for (const char* words : {"with all of the rest", "divided alike", "a range of",
                            "merge the tasks' aggregates", "sort the task's range"}) {
    INFO(std::string(words));
    CHECK(percent_with(words) > 2);
  }
}

// DuckDB reads a table in another way for such queries. The other generator's keys have ties, so it orders by
// all columns before a LIMIT.
TEST_CASE("random queries for a few rows give one DuckDB's answer where shares end inside Parquet files") {
  Rig rig;
  const auto rows = [](int begin, int end) {
    return fmt::format("SELECT range AS id, range * 7919 % 10007 AS z, 's' || range AS s FROM range({}, {})",
                       begin, end);
  };
  rig.add_parquet("one", rows(0, 9000));
  rig.add_parquet("front", rows(0, 5000));
  rig.add_parquet("back", rows(5000, 9000));
  rig.query.tables.push_back({"two", {.patterns = {"front.parquet", "back.parquet"}}});
  for (std::uint32_t seed = 0; seed < setting("SHOAL_SQL_SEEDS", usual_seeds); ++seed) {
    std::mt19937 random(seed);
    const auto pick = [&](std::initializer_list<const char*> choices) {
      return choices.begin()[random() % choices.size()];
    };
    const std::string front = fmt::format("SELECT {} FROM ", pick({"*", "*", "s, id", "z + 1, s"}));
    std::string back = pick({"", "", " WHERE z > 5000"});
    back += pick({" ORDER BY id", " ORDER BY z DESC", " ORDER BY s"});
    back += pick({" LIMIT 3", " LIMIT 1", " LIMIT 5 OFFSET 20", " LIMIT 2000"});
    const RandomQuery query{fmt::format("{}{}{}", front, seed % 2 == 0 ? "one" : "two", back), true};
    INFO(query.text);
    check_answer(rig, query, rig.reference(fmt::format("{}one{}", front, back)), seed % 4 < 2 ? 2 : 7);
  }
}

}  // namespace shoal::sql
