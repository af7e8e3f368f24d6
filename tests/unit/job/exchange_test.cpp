#include <doctest/doctest.h>

#include <random>
#include <set>

#include "jobs.hpp"
#include "support/errors.hpp"

namespace shoal::test {
namespace {

using Mode = job::BlockInput::Mode;

/// A plan in which `b` has these keys, and may read the commands `a` and `other`.
job::Plan plan_reading(const std::string& keys) {
  Names all{"name='a'; command='ls'; tasks=8", "name='b'; " + keys};
  if (contains(keys, "'other'")) all.emplace_back("name='other'; command='ls'");
  return plan_of(stages(all));
}

TEST_CASE("a producer partitions its own records for its only reader") {
  const job::Plan plan =
      plan_reading("command='uniq'; tasks=5; input={from='a', exchange='hash', sorted=true}");
  REQUIRE(names_of(plan) == Names{"a", "b"});
  CHECK(steps_of(plan.stages[0]) == Names{"command", "by_hash"});
  CHECK(plan.stages[0].fanout.width_of == 1U);
  CHECK(steps_of(plan.stages[1]) == Names{"sorter", "command"});
  CHECK(inputs_of(plan.stages[1]).at(0).mode == Mode::partition);
  CHECK(plan.stages[1].width.tasks == 5);
}

TEST_CASE("a producer with several readers keeps its records, and each exchange gets a stage") {
  const job::Plan plan = plan_of(
      stages({"name='a'; command='ls'", "name='b'; command='cat'; input={from='a', exchange='rebalance'}",
              "name='c'; command='cat'; input={from='a', exchange='broadcast'}",
              "name='d'; command='cat'; input={from='a', exchange='gather'}"}));
  REQUIRE(names_of(plan) == Names{"a", "b.partition", "b", "c", "d"});
  CHECK(steps_of(plan.stages[1]) == Names{"in_turn"});
  CHECK(plan.stages[1].width.rule == job::Width::Rule::inputs);
  CHECK(plan.stages[2].width.rule == job::Width::Rule::automatic);
  CHECK(inputs_of(plan.stages[3]).at(0).mode == Mode::whole);
  CHECK(inputs_of(plan.stages[4]).at(0).mode == Mode::share);
  for (const StageIndex single : {3, 4}) {
    CHECK(plan.stages[single].width.rule == job::Width::Rule::fixed);
    CHECK(plan.stages[single].width.tasks == 1);
  }
}

TEST_CASE("a combiner runs in its producer's tasks, and `tasks` counts those after the shuffle") {
  const job::Plan plan = plan_reading("operator='tally'; input='a'; tasks=3");
  REQUIRE(names_of(plan) == Names{"a+b.partial", "b"});
  CHECK(steps_of(plan.stages[0]) == Names{"command", "combine", "by_hash"});
  CHECK(plan.stages[0].width.tasks == 8);
  CHECK(plan.stages[1].width.tasks == 3);
  CHECK(names_of(plan_reading("operator='tally'; input='a'; resources={memory='1GiB'}")) ==
        Names{"a", "b.partial", "b"});
}

TEST_CASE("no stated exchange changes what an operator sees") {
  for (const std::string exchange : {"hash", "range", "broadcast", "gather", "rebalance"}) {
    const job::Plan plan =
        plan_reading("operator='tally'; input={from='a', sorted=true, exchange='" + exchange + "'}");
    CHECK(steps_of(plan.stages.at(0)) == Names{"command", "combine", "by_hash"});
    CHECK(steps_of(plan.stages.at(1)) == Names{"tally"});
  }
  const job::Plan plan = plan_reading("operator='map'; tasks=4; input={from='a', exchange='broadcast'}");
  CHECK(inputs_of(plan.stages.back()).at(0).mode == Mode::share);
}

TEST_CASE("files are sampled where they lie, and read once by the tasks that partition them") {
  const job::Plan plan = plan_of(stages({"name='a'; operator='order'; input={files='x'}"}));
  REQUIRE(names_of(plan) == Names{"a.list", "a.bounds", "a.partition", "a"});
  CHECK(std::get<job::FileSource>(chain_of(plan.stages[1]).source).sample);
  CHECK(steps_of(plan.stages[1]) == Names{"file_bounds"});
  CHECK(plan.stages[1].fanout.width_of == 3U);
  CHECK(job::sources_of(plan.stages[2]) == std::vector<StageIndex>{0, 1});
  CHECK(plan.stages[2].fanout.width_of == 3U);
  CHECK(plan.stages[3].width.holds_input);
}

TEST_CASE("range inputs share boundaries that come from samples of all of them") {
  const job::Plan plan = plan_reading(
      "command='cat'; inputs={z={from='a', exchange='range'}, y={from='other', exchange='range'}}");
  REQUIRE(names_of(plan) == Names{"a", "other", "b.bounds", "b.partition", "b.partition#2", "b"});
  CHECK(steps_of(plan.stages[0]) == Names{"command", "sample"});
  CHECK(plan.stages[0].fanout.count == 2);
  CHECK(job::sources_of(plan.stages[2]) == std::vector<StageIndex>{0, 1});
  CHECK(inputs_of(plan.stages[2]).at(1).partition == 1);
  CHECK(job::sources_of(plan.stages[3]) == std::vector<StageIndex>{0, 2});
  CHECK(job::sources_of(plan.stages[4]) == std::vector<StageIndex>{1, 2});
  CHECK(job::sources_of(plan.stages[5]) == std::vector<StageIndex>{3, 4});
}

TEST_CASE("exchanges that cannot work together, or with `tasks`, are refused") {
  const auto refusal = [](const std::string& keys) {
    return error_of([&] { plan_reading("command='cat'; " + keys); });
  };
  CHECK(contains(refusal("tasks=2; input={from='a', exchange='gather'}"),
                 "a gather brings all records to one task"));
  CHECK(contains(refusal("tasks=100001; input={from='a', exchange='hash'}"), "at most 100000"));
  CHECK(contains(refusal("inputs={x={from='a', exchange='hash'}, y={from='a', exchange='range'}}"),
                 "mixes hash and range"));
}

/// A stage that may read, or wait for, those with lower numbers.
std::string random_stage(std::size_t number, std::mt19937& random) {
  const auto pick = [&](const Names& choices) { return choices[random() % choices.size()]; };
  const auto earlier = [&] { return fmt::format("'s{}'", random() % number); };
  std::string keys = fmt::format("name='s{}'; ", number);
  if (number == 0) return keys + "command='ls'";

  keys += pick({"command='cat'", "operator='map'", "operator='tally'", "operator='order'"});
  keys += pick({"", "", "; tasks=1", "; retries=1", "; time_limit='1s'", "; after=" + earlier()});
  keys += pick({"", "", fmt::format("; output={{dir='out{}'}}", number)});
  const Names exchanges{"forward", "forward", "broadcast", "gather", "rebalance", pick({"hash", "range"})};
  for (auto inputs = 1 + random() % 2; inputs > 0; --inputs) {
    const std::string upstream = fmt::format("{{from={}, exchange='{}'}}", earlier(), pick(exchanges));
    keys += fmt::format("; inputs.i{}={}", inputs, pick({upstream, upstream, "{files='x'}"}));
  }
  return keys;
}

TEST_CASE("any graph gives a valid plan that runs each stage once and reads all the blocks that it keeps") {
  constexpr std::size_t stage_count = 6;
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    Names keys;
    for (std::size_t number = 0; number < stage_count; ++number) keys.push_back(random_stage(number, random));
    const std::string text = stages(keys);
    INFO(text);
    const job::Plan plan = plan_of(text);

    std::size_t main_steps = 0;
    std::set<StageIndex> unread;
    for (StageIndex index = 0; index < plan.stages.size(); ++index) {
      const job::Stage& stage = plan.stages[index];
      for (const StageIndex source : job::sources_of(stage)) unread.erase(source);
      if (!std::holds_alternative<job::Chain>(stage.work)) continue;
      if (std::holds_alternative<job::ToBlocks>(chain_of(stage).sink)) unread.insert(index);
      for (const std::string& step : steps_of(stage)) {
        main_steps += std::set<std::string>{"command", "map", "tally", "order"}.count(step);
      }
    }
    REQUIRE(main_steps == stage_count);
    REQUIRE(unread.empty());
  }
}

}  // namespace
}  // namespace shoal::test
