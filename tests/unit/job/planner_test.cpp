#include <doctest/doctest.h>

#include "job/job_file.hpp"
#include "jobs.hpp"
#include "support/errors.hpp"

namespace shoal::test {
namespace {

using Indexes = std::vector<StageIndex>;
using Rule = job::Width::Rule;

/// The physical stages of `a`, and of `b` which reads it, each with further keys.
Names pair_with(const std::string& a_keys, const std::string& b_keys) {
  return names_of(plan_of(stages({"name='a'; " + a_keys, "name='b'; input='a'; " + b_keys})));
}

files::SplitGoal goal_of(const job::Plan& plan) {
  return std::get<job::Listing>(plan.stages.front().work).goal;
}

TEST_CASE("a stage with no input is the whole plan, and prints") {
  const job::Plan plan = plan_of(stages({"name='a'; command='ls'; tasks=1000000"}));
  REQUIRE(names_of(plan) == Names{"a"});
  CHECK(plan.stages[0].width.tasks == 1'000'000);
  CHECK(std::holds_alternative<job::ToTerminal>(chain_of(plan.stages[0]).sink));
}

TEST_CASE("files are listed by a small task where the stage may run, once its `after` has succeeded") {
  const job::Plan plan = plan_of(stages({"name='a'; command='ls'",
                                         "name='b'; command='cat'; input={files='x'}; tasks=3; after='a'; "
                                         "labels={disk='ssd'}; resources={cpu=8, gpu=1}"}));
  REQUIRE(names_of(plan) == Names{"a", "b.list", "b"});
  const job::Stage& listing = plan.stages[1];
  CHECK(std::get<job::Listing>(listing.work).goal == files::SplitGoal{3, true});
  CHECK(listing.after == Indexes{0});
  CHECK(listing.resources == NamedResources{{"cpu", whole_unit}});
  CHECK(listing.labels == Labels{{"disk", "ssd"}});
  CHECK(plan.stages[2].width.rule == Rule::listed);
  CHECK(plan.stages[2].resources.at("cpu") == 8 * whole_unit);
}

TEST_CASE("a listing waits for what delays the stage's other inputs") {
  const job::Plan plan = plan_of(stages({"name='a'; command='ls'", "name='b'; command='ls'; after='a'",
                                         "name='c'; command='cat'; inputs={x={files='x'}, b='b'}"}));
  REQUIRE(names_of(plan) == Names{"a", "b", "c.list", "c.read", "c"});
  CHECK(plan.stages[2].after == Indexes{1});
}

TEST_CASE("a split is independent of the cluster whenever a command runs once for each share") {
  const std::string reader = "name='a'; operator='map'; input={files='x'}";
  CHECK_FALSE(goal_of(plan_of(stages({reader}))).for_command);
  CHECK(goal_of(plan_of(stages({reader, "name='b'; command='wc'; input='a'; time_limit='1s'"}))).for_command);
  CHECK_FALSE(goal_of(plan_of(stages({reader, "name='b'; command='wc'; input={from='a', exchange='hash'}"})))
                  .for_command);
}

TEST_CASE("a forward edge is fused where resources and failure rules allow") {
  const Names fused{"a+b"};
  CHECK(pair_with("command='ls'", "command='cat'") == fused);
  CHECK(pair_with("command='ls'; tasks=4", "command='cat'; tasks=4; resources={cpu=1}") == fused);
  CHECK(pair_with("command='ls'; retries=2", "operator='map'") == fused);
  CHECK(pair_with("operator='generate'", "command='cat'; retries=2") == fused);
  CHECK(plan_of(stages({"name='a'; command='ls'; retries=2", "name='b'; input='a'; operator='map'"}))
            .stages[0]
            .retries == 2);
}

TEST_CASE("a forward edge is not fused where either stage would get other terms than it states") {
  for (const std::string key :
       {"tasks=2", "resources={cpu=2}", "resources={memory='1GiB'}", "labels={disk='ssd'}", "profile='large'",
        "time_limit='1s'", "rerun=false", "retries=1"}) {
    INFO(key);
    CHECK(pair_with("command='ls'", "command='cat'; " + key) == Names{"a", "b"});
    CHECK(pair_with("command='ls'; " + key, "command='cat'; tasks=1") == Names{"a", "b"});
  }
  CHECK(pair_with("command='ls'; resources={gpu=1}", "command='cat'; resources={gpu=1}") == Names{"a", "b"});
}

TEST_CASE("fusing makes nothing wait longer") {
  const std::string a = "name='a'; command='ls'";
  CHECK(names_of(plan_of(stages({a, "name='b'; command='cat'; input='a'",
                                 "name='c'; command='ls'; after='a'"}))) == Names{"a", "b", "c"});
  CHECK(names_of(plan_of(stages({a, "name='b'; command='cat'; input='a'; after='c'",
                                 "name='c'; command='ls'"}))) == Names{"c", "a", "b"});
}

TEST_CASE("only a forward edge between commands keeps bytes") {
  const auto keeps = [](const std::string& keys) {
    const job::Plan plan = plan_of(stages({"name='a'; command='ls'; time_limit='1s'", "name='b'; " + keys}));
    return inputs_of(plan.stages.back()).at(0).keep_bytes;
  };
  CHECK(keeps("command='cat'; input='a'"));
  CHECK_FALSE(keeps("operator='map'; input='a'"));
  CHECK_FALSE(keeps("command='cat'; input={from='a', sorted=true}"));
  CHECK_FALSE(keeps("command='cat'; input={from='a', exchange='gather'}"));
}

TEST_CASE("stages print in the order of the file") {
  CHECK(names_of(plan_of(stages({"name='a'; command='ls'", "name='b'; command='ls'",
                                 "name='c'; command='cat'; input='a'"}))) == Names{"b", "a+c"});
}

TEST_CASE("outputs are published together, once everything else has succeeded") {
  const job::Plan plan =
      plan_of(stages({"name='a'; command='ls'; output={dir='x'}; resources={cpu=0.25}",
                      "name='b'; command='cat'; input='a'; output={file='y'}", "name='c'; command='ls'"}),
              true);
  REQUIRE(names_of(plan) == Names{"a", "a.write", "b", "c", "commit", "discard"});
  CHECK(inputs_of(plan.stages[1]).at(0).keep_bytes);
  const auto& outputs = std::get<job::Commit>(plan.stages[4].work).outputs;
  REQUIRE(outputs.size() == 2);
  CHECK(outputs[1].writer == 2);
  CHECK(outputs[1].output.overwrite);
  CHECK(plan.stages[4].after == Indexes{1, 2, 3});
  CHECK(plan.stages[4].resources == NamedResources{{"cpu", whole_unit / 4}});
  CHECK(std::get<job::Discard>(plan.stages[5].work).outputs.size() == 2);
  CHECK(plan.stages[5].resources == NamedResources{{"cpu", 0}});
}

TEST_CASE("an output that an `after` needs is published first") {
  const job::Plan plan = plan_of(stages(
      {"name='a'; command='ls'; output={dir='x'}", "name='b'; command='cat'; input={files='x'}; after='a'"}));
  REQUIRE(names_of(plan) == Names{"a", "a.commit", "b.list", "b", "discard"});
  CHECK(plan.stages[2].after == Indexes{1});
}

TEST_CASE("physical names are unique whatever users call their stages") {
  CHECK(names_of(plan_of(
            stages({"name='commit'; command='ls'; output={dir='x'}", "name='commit#2'; command='ls'"}))) ==
        Names{"commit", "commit#2", "commit#3", "discard"});
}

TEST_CASE("a cycle is named") {
  CHECK(contains(
      refusal_of(stages({"name='a'; command='cat'; input='b'", "name='b'; command='cat'; after='a'"})),
      R"(cycle: "a" needs "b" needs "a")"));
  CHECK(contains(refusal_of(stages({"name='a'; command='cat'; input='a'"})), R"(cycle: "a" needs "a")"));
}

TEST_CASE("an operator that does not fit its stage is refused with the line") {
  const auto refusal = [](const std::string& keys) { return refusal_of(stages({"name='a'; " + keys})); };
  CHECK(refusal("operator='taly'") == "unknown operator \"taly\"; did you mean \"tally\"?\n  --> job.toml:3");
  CHECK(contains(refusal("operator='map'; options={patern='x'}"),
                 "did you mean \"pattern\"?\n  --> job.toml:4"));
  CHECK(refusal("operator='map'; options={pattern='('}") == "stage \"a\": bad pattern\n  --> job.toml:4");
  CHECK(contains(refusal("operator='map'"), "needs an input"));
  CHECK(contains(refusal("operator='generate'; input={files='x'}"), "reads no input"));
}

TEST_CASE("fixed-size records pass through operators, and mix with nothing else") {
  const std::string fixed = "name='a'; operator='map'; input={files='x', format='fixed', record_bytes=8}";
  const job::Plan plan = plan_of(stages({fixed, "name='b'; command='od'; input='a'"}));
  CHECK(chain_of(plan.stages[1]).steps.at(1).input == RecordFormat{8, 8});
  CHECK_FALSE(chain_of(plan.stages[1]).output.fixed());
  CHECK(contains(refusal_of(stages({fixed, "name='b'; command='od'; inputs={a='a', b={files='y'}}"})),
                 "one record format"));
  CHECK(contains(refusal_of(stages({fixed + "; output={file='y', format='lines'}"})),
                 "cannot be written as lines"));
}

TEST_CASE("the longest chain, written backwards, is planned in tasks of bounded length") {
  Names keys;
  for (std::size_t i = 1; i < job::max_job_stages; ++i)
    keys.push_back(fmt::format("name='s{}'; command='cat'; input='s{}'", i, i + 1));
  keys.push_back(fmt::format("name='s{}'; command='ls'", job::max_job_stages));
  std::size_t steps = 0;
  for (const job::Stage& stage : plan_of(stages(keys)).stages) steps += chain_of(stage).steps.size();
  CHECK(steps == job::max_job_stages);
}

}  // namespace
}  // namespace shoal::test
