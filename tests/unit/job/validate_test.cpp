#include "job/validate.hpp"

#include <doctest/doctest.h>

#include <functional>

#include "jobs.hpp"
#include "support/errors.hpp"

namespace shoal::test {
namespace {

/// A sound plan with every kind of stage, and a name for each part that a test may break.
struct Victim {
  job::Plan plan = plan_of(stages({"name='a'; operator='order'; input={files='x'}",
                                   "name='b'; command='cat'; input='a'; output={dir='y'}"}));
  job::Stage& listing = plan.stages.at(0);
  job::Stage& bounds = plan.stages.at(1);
  job::Stage& partitioner = plan.stages.at(2);
  job::Stage& writer = plan.stages.at(3);
  job::Stage& commit = plan.stages.at(4);
  job::Stage& discard = plan.stages.at(5);
  job::FileSource& files = std::get<job::FileSource>(std::get<job::Chain>(partitioner.work).source);
  job::Chain& chain = std::get<job::Chain>(writer.work);
  job::BlockInput& input = std::get<std::vector<job::BlockInput>>(chain.source).at(0);
  job::Command& command = std::get<job::Command>(chain.steps.at(1).action);
  job::StagedOutput& staged = std::get<job::Commit>(commit.work).outputs.at(0);
};

TEST_CASE("a plan that breaks a rule is refused by that rule") {
  const std::vector<std::pair<std::string, std::function<void(Victim&)>>> breaches{
      {"0 physical stages", [](Victim& v) { v.plan.stages.clear(); }},
      {"name of its own", [](Victim& v) { v.writer.name = v.listing.name; }},
      {"not a name", [](Victim& v) { v.plan.name = std::string(201, 'a'); }},
      {"not a name", [](Victim& v) { v.plan.queue = "a\nb"; }},
      {"not a name", [](Victim& v) { v.writer.name = "\x1b[2J"; }},
      {"not a name", [](Victim& v) { v.writer.profile = "\xff"; }},
      {"not a name", [](Victim& v) { v.writer.resources["g\tpu"] = 1; }},
      {"not a name", [](Victim& v) { v.chain.steps.at(0).stage = "\u009b"; }},
      {"number of tasks", [](Victim& v) { v.writer.width.tasks = job::max_tasks + 1; }},
      {"query has too many tasks", [](Victim& v) { v.chain.query = {{.tasks = job::max_query_tasks + 1}}; }},
      {"limited number of tasks",
       [](Victim& v) { v.bounds.gang = true, v.bounds.width.tasks = job::max_gang_tasks + 1; }},
      {"wait only for earlier", [](Victim& v) { v.writer.after = {3}; }},
      {"gives a refinement", [](Victim& v) { v.partitioner.refined_by = 0; }},
      {"gives a refinement", [](Victim& v) { v.partitioner.refined_by = 99; }},
      {"number of tasks", [](Victim& v) { v.writer.width.tasks = 0; }},
      {"number of partitions", [](Victim& v) { v.partitioner.fanout.count = 0; }},
      {"only for a later stage", [](Victim& v) { v.partitioner.fanout.width_of = 99; }},
      {"only for a later stage", [](Victim& v) { v.partitioner.fanout.width_of = 2; }},
      {"within the limit",
       [](Victim& v) { v.writer.width = {job::Width::Rule::fixed, job::max_partitions + 1}; }},
      {"within the limit", [](Victim& v) { v.writer.width.rule = job::Width::Rule::inputs; }},
      {"amount of a resource", [](Victim& v) { v.writer.resources["cpu"] = -1; }},
      {"too many retries", [](Victim& v) { v.writer.retries = job::max_retries + 1; }},
      {"time limit", [](Victim& v) { v.writer.time_limit = Duration(-1); }},
      {"too many steps", [](Victim& v) { v.chain.steps.resize(job::max_steps + 1); }},
      {"has one partition", [](Victim& v) { v.writer.fanout.count = 2; }},
      {"stages that keep blocks", [](Victim& v) { v.input.stage = 1; }},
      {"stages that keep blocks", [](Victim& v) { v.input.stage = 99; }},
      {"does not make for it", [](Victim& v) { v.input.mode = job::BlockInput::Mode::whole; }},
      {"does not make for it", [](Victim& v) { v.partitioner.fanout = {}; }},
      {"follow from its inputs", [](Victim& v) { v.chain.source = {}; }},
      {"earlier listing", [](Victim& v) { v.files.listing = 1; }},
      {"sampled by one", [](Victim& v) { v.bounds.width.tasks = 2; }},
      {"their listing gives", [](Victim& v) { v.partitioner.width = {}; }},
      {"no program", [](Victim& v) { v.command.arguments.clear(); }},
      {"one for each task", [](Victim& v) { v.command.items = {'a', '\0'}; }},
      {"is one task", [](Victim& v) { v.listing.width.tasks = 2; }},
      {"wait for its writers", [](Victim& v) { v.commit.after.clear(); }},
      {"no earlier stage writes", [](Victim& v) { v.staged.output.path = "elsewhere"; }},
      {"waits for nothing", [](Victim& v) { v.discard.after = {0}; }},
  };
  for (const auto& [rule, breach] : breaches) {
    Victim victim;
    breach(victim);
    const std::string message = error_of([&] { job::validate(victim.plan); });
    INFO(message);
    CHECK(contains(message, rule));
  }
}

}  // namespace
}  // namespace shoal::test
