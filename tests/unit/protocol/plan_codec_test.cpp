#include "protocol/plan_codec.hpp"

#include <capnp/message.h>
#include <doctest/doctest.h>

#include "support/errors.hpp"

namespace shoal::test {
namespace {

/// Every kind of stage, source, step and sink, with no field left at its default throughout.
job::Plan plan_with_every_field() {
  const files::Input input{{"in/*"}, "fixed", {100, 10}, {files::Split::Rule::size, 4096}};
  const files::Output output{files::Output::Kind::file, "out", true, files::Compression::zstd};
  const job::Step command{
      "a", {100, 10}, job::Command{{"tr", "a", ""}, {0, 141}, {"A=1"}, {'x', '\0', 'y', '\0'}}};
  const job::Step call{"b", {}, job::OperatorCall{"sort", {{"reverse", "true"}}}, true, job::RowUse::derives};
  const std::vector<job::BlockInput> blocks{{2, job::BlockInput::Mode::whole, 1, true}, {1}};
  return {"nightly",
          "research",
          -2,
          {{.name = "list", .work = job::Listing{input, {3, true}}},
           {.name = "bounds",
            .work = job::Chain{job::FileSource{input, 7, true}, {call}, {}, job::ToRefinement{}},
            .fanout = {.width_of = 3}},
           {.name = "read",
            .work = job::Chain{job::FileSource{input}, {}, {100, 10}, job::ToBlocks{}},
            .fanout = {.count = 2},
            .refined_by = 0},
           {.name = "write",
            .work = job::Chain{blocks,
                               {command, call},
                               {},
                               output,
                               job::RowsAsText{{0}, 1, job::RowsAsText::Header::first_task}},
            .width = {job::Width::Rule::automatic, 5, true},
            .after = {0, 1},
            .resources = {{"cpu", 5000}, {"memory", Amount{1} << 40}},
            .profile = "large",
            .labels = {{"disk", "ssd"}},
            .retries = 4,
            .rerun = false,
            .time_limit = std::chrono::seconds(90)},
           {.name = "gang",
            .work = job::Chain{.gang_call = job::GangCall{{"bfs", {{"source", "1"}}},
                                                          {8, 4},
                                                          {{"edges", {100, 10}, input, 0}, {"vertices"}}}},
            .gang = true,
            .program = "/bin/mine"},
           {.name = "print", .work = job::Chain{.sink = job::ToTerminal{}}},
           {.name = "commit", .work = job::Commit{{{3, output}}}},
           {.name = "discard", .work = job::Discard{{{3, output}}}}}};
}

TEST_CASE("a plan survives encoding") {
  const job::Plan plan = plan_with_every_field();
  capnp::MallocMessageBuilder message;
  protocol::encode(plan, message.initRoot<msg::Plan>());
  const job::Plan decoded = protocol::decode_plan(message.getRoot<msg::Plan>());
  CHECK(decoded == plan);
}

TEST_CASE("a plan from a later version, or with too many parts, is refused") {
  capnp::MallocMessageBuilder message;
  auto plan = message.initRoot<msg::Plan>();
  const auto refusal = [&] { return error_of([&] { protocol::decode_plan(plan); }); };

  plan.initStages(1)[0].setWidthRule(static_cast<msg::PlanStage::WidthRule>(9));
  CHECK(contains(refusal(), "this version"));
  plan.initStages(1)[0].initWork().initChain().initSteps(job::max_steps + 1);
  CHECK(contains(refusal(), "65 steps"));
  plan.initStages(job::max_physical_stages + 1);
  CHECK(contains(refusal(), "100001 stages"));
  for (auto stage : plan.initStages(2)) stage.initAfter(protocol::max_plan_items / 2);
  CHECK(contains(refusal(), "more than 4000000 items"));
}

}  // namespace
}  // namespace shoal::test
