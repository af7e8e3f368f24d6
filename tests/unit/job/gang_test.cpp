#include <doctest/doctest.h>

#include <algorithm>

#include "jobs.hpp"
#include "records/batch_format.hpp"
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

TEST_CASE("a query's result stays in columns if only gang operators read it, with no shuffle") {
  const auto format_with = [](const std::string& other_reader) {
    const auto plan = plan_of(stages(
        {"name='q'; sql='SELECT 1'", "name='b'; operator='walk'; input='q'", "name='c'; " + other_reader}));
    return chain_of(*std::ranges::find(plan.stages, "b", &job::Stage::name)).gang_call->inputs.at(0).records;
  };
  CHECK(format_with("operator='walk'; input={from='q', exchange='broadcast'}") == records::column_batches);
  CHECK(format_with("sql='FROM input'; input='q'") == records::column_batches);
  CHECK(format_with("operator='walk'; input={from='q', exchange='hash'}") == RecordFormat{});
  CHECK(format_with("command='cat'; input='q'") == RecordFormat{});
}

TEST_CASE("Parquet is read in more tasks than a gang has ranks, unless its split is stated") {
  const auto tasks_for = [](const std::string& keys) {
    const auto plan = plan_of(stages({"name='a'; tasks=2; " + keys}));
    return job::query_of(plan.stages.front())->query.tasks;
  };
  CHECK(tasks_for("operator='walk'; input={files='x.parquet'}") == 6);
  CHECK(tasks_for("operator='walk'; input={files='x.parquet', split='file'}") == 2);
  CHECK(tasks_for("command='cat'; input={files='x.parquet'}") == 2);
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
