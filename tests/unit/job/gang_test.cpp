#include <doctest/doctest.h>

#include "jobs.hpp"
#include "support/errors.hpp"

namespace shoal::test {
namespace {

TEST_CASE("a gang shares its tasks with no other stage") {
  const auto plan = plan_of(stages({"name='a'; command='ls'", "name='b'; command='cat'; input='a'; gang=true",
                                    "name='c'; operator='tally'; input='b'"}));
  REQUIRE(names_of(plan) == Names{"a", "b", "c.partial", "c"});
  for (const job::Stage& stage : plan.stages) CHECK(stage.gang == (stage.name == "b"));
}

TEST_CASE("a gang operator reads files itself, and other stages through their exchanges") {
  const auto plan = plan_of(stages(
      {"name='a'; command='ls'",
       "name='b'; operator='walk'; inputs={vertices={from='a', exchange='hash'}, edges={files='x'}}"}));
  REQUIRE(names_of(plan) == Names{"a", "b.list", "b", "discard"});
  const job::Stage& gang = plan.stages[2];
  CHECK(gang.gang);
  CHECK(gang.width.rule == job::Width::Rule::automatic);
  CHECK(inputs_of(gang) == std::vector<job::BlockInput>{{0, job::BlockInput::Mode::partition}});
  const auto& inputs = chain_of(gang).gang_call->inputs;
  REQUIRE(inputs.size() == 2);
  CHECK(inputs[0] == job::GangInput{"vertices"});
  CHECK(inputs[1].name == "edges");
  CHECK(inputs[1].listing == 1U);
}

TEST_CASE("a gang operator's plain input is its first") {
  const auto plan = plan_of(stages({"name='a'; operator='walk'; input={files='x'}; tasks=3"}));
  CHECK(chain_of(plan.stages[1]).gang_call->inputs.at(0).name == "edges");
  CHECK(plan.stages[1].width == job::Width{.tasks = 3});
}

TEST_CASE("a gang that makes no sense is refused with the remedy") {
  for (const auto& [keys, part] : std::vector<std::pair<std::string, std::string>>{
           {"operator='walk'", "needs an input"},
           {"operator='wlak'", "did you mean \"walk\"?"},
           {"operator='walk'; inputs={vertices={files='x'}}", "needs the input \"edges\""},
           {"operator='walk'; inputs={edge={files='x'}}", "did you mean \"edges\"?"},
           {"operator='walk'; input='a'; options={step=1}", "did you mean \"steps\"?"},
           {"operator='walk'; input='a'; gang=false", "remove gang = false"},
           {"operator='walk'; input={from='a', sorted=true}", "not sorted"},
           {"command='ls'; gang=true; tasks=5000", "a gang may have 4096"},
           {"sql='SELECT 1'; gang=true", "only for a stage with a command or an operator"},
           {"command='cat'; input={files='x', options={a=1}}",
            "only for a format of the stage's \"program\""}}) {
    const auto refusal = refusal_of(stages({"name='a'; command='ls'", "name='b'; " + keys}));
    CHECK_MESSAGE(contains(refusal, part), refusal);
    CHECK(contains(refusal, "job.toml:"));
  }
}

}  // namespace
}  // namespace shoal::test
