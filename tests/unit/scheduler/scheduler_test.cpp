#include <doctest/doctest.h>

#include <algorithm>

#include "support/errors.hpp"
#include "unit/scheduler/rig.hpp"

namespace shoal::test {
namespace {

using namespace std::chrono_literals;

job::Plan plan_with(std::vector<job::Stage> stages) { return {.name = "test", .stages = std::move(stages)}; }

std::uint32_t tasks_granted(const Rig& rig, StageIndex stage) {
  std::uint32_t tasks = 0;
  for (const auto& lease : rig.granted) tasks += lease.stage.index == stage ? lease.tasks.size() : 0;
  return tasks;
}

void finish_stage(Rig& rig, StageIndex stage) {
  rig.finish(std::ranges::find_if(rig.leases, [&](auto& lease) { return lease.stage.index == stage; }) -
             rig.leases.begin());
}

bool runs_stage(const Rig& rig, StageIndex stage) { return rig.leases.front().stage.index == stage; }

/// A stage that writes a folder, its commit and the discard.
job::Plan writing_plan() {
  const files::Output output{.path = "out"};
  auto writer = stage_of("write", 2);
  std::get<job::Chain>(writer.work).sink = output;
  return plan_with({writer,
                    {.name = "commit", .work = job::Commit{{{0, output}}}, .after = {0}},
                    {.name = "discard", .work = job::Discard{{{0, output}}}}});
}

}  // namespace

TEST_CASE("a lease holds one task at first, and then about 10 ms of them") {
  Rig rig(plan_with({stage_of("many", 100'000)}), 2);
  rig.task_time = 10us;
  CHECK(rig.leases.at(0).tasks.size() == 1);
  CHECK(rig.leases.at(1).tasks.size() == 1);
  rig.finish(0);
  CHECK(rig.leases.back().tasks.size() == 1000);
  rig.run();
  CHECK(rig.ended->state == JobState::succeeded);
  CHECK(tasks_granted(rig, 0) == 100'000);
  CHECK(rig.granted.size() < 130);
  CHECK(rig.briefs.size() == 1);
}

TEST_CASE("leases are longer in a large cluster, so that the scheduler grants no more of them a second") {
  Rig rig(plan_with({stage_of("many", 10'000'000)}), 500);
  rig.task_time = 10us;
  rig.finish(0);
  CHECK(rig.leases.back().tasks.size() == 5000);
}

TEST_CASE("output is printed in task order, whichever task finishes first") {
  Rig rig(plan_with({printing(stage_of("print", 3))}), 3);
  rig.finish(2);
  rig.finish(1);
  CHECK(rig.printed.empty());
  rig.finish(0);
  REQUIRE(rig.printed.size() == 3);
  CHECK(std::ranges::is_sorted(rig.printed));
  CHECK(rig.blocks_held() == 0);
}

TEST_CASE("blocks are released once their readers have finished") {
  Rig rig(plan_with({stage_of("a", 4), stage_of("b", 1, {0}), printing(stage_of("c", 1, {1}))}), 2);
  rig.run([&] { return runs_stage(rig, 2); });
  CHECK(rig.blocks_held() == 1);
}

TEST_CASE("a failed task is tried as often as its stage allows, and stopped ones cost no retry") {
  auto stage = stage_of("flaky", 1);
  stage.retries = 1;
  Rig rig(plan_with({stage}), 1);
  rig.finish(0, Ending::stopped);
  rig.finish(0, Ending::failed);
  CHECK(rig.leases.at(0).attempt == 2);
  rig.finish(0, Ending::failed);
  REQUIRE(rig.ended->state == JobState::failed);
  CHECK(std::string(rig.ended->failure->what()) ==
        R"(stage "flaky" failed in task 0 (2 tries) on w1: it went wrong)");
}

TEST_CASE("a task that is stopped from outside uses no retry, and is given up the fifth time") {
  Rig rig({.name = "job", .stages = {printing(stage_of("work", 1))}}, 1);
  rig.stops_come_from_outside = true;
  for (int i = 0; i < 5; ++i) rig.finish(0, Ending::stopped);
  CHECK(contains(rig.ended.value().failure.value().what(), "lost task 0 5 times"));
}

TEST_CASE("after an executor crashes in a batch, its tasks run one at a time") {
  Rig rig(plan_with({stage_of("many", 1000)}), 1);
  rig.task_time = 1ms;
  rig.finish(0);
  const auto batch = rig.leases.at(0).tasks;
  REQUIRE(batch.size() == 10);
  rig.finish(0, Ending::crashed);
  CHECK(rig.leases.at(0).tasks == TaskRange{batch.first, batch.first + 1});
  rig.finish(0, Ending::crashed);
  CHECK(rig.ended->state == JobState::failed);
}

TEST_CASE("only a lost worker's blocks are made again") {
  Rig rig(plan_with({stage_of("a", 4), printing(stage_of("b", 1, {0}))}), 2);
  rig.run([&] { return runs_stage(rig, 1); });
  rig.lose_worker(rig.workers.back());
  rig.run();
  CHECK(rig.ended->state == JobState::succeeded);
  CHECK(tasks_granted(rig, 0) == 6);
}

TEST_CASE("a task that loses every worker it lands on fails its job") {
  Rig rig(plan_with({stage_of("poison", 1)}), 10);
  while (!rig.leases.empty()) rig.lose_worker(rig.leases.front().worker);
  CHECK(rig.ended->state == JobState::failed);
  CHECK(rig.workers.size() == 5);
}

TEST_CASE("a stage with rerun = false fails its job when it is lost") {
  auto stage = stage_of("once", 1);
  stage.rerun = false;
  Rig rig(plan_with({stage}), 2);
  rig.lose_worker(rig.leases.front().worker);
  CHECK(contains(rig.ended->failure->what(), "rerun = false"));
  CHECK(rig.granted.size() == 1);
}

TEST_CASE("a job fails if a changed result would contradict what is printed") {
  Rig rig(plan_with({stage_of("random", 1), printing(stage_of("print", 2, {0}))}), 1);
  rig.varies = [](StageIndex stage) { return stage == 0; };
  rig.run([&] { return !rig.printed.empty(); });
  rig.add_worker();
  rig.lose_worker(rig.workers.front());
  rig.run();
  CHECK(contains(rig.ended->failure->what(), "already printed"));
  CHECK(rig.printed.size() == 1);
}

TEST_CASE("a commit waits while a stage that its writer read is running afresh") {
  auto plan = plan_with(
      {stage_of("random", 1), stage_of("middle", 1, {0}), stage_of("t", 1, {1}), stage_of("u", 1, {0})});
  job::Commit commit;
  for (const StageIndex writer : {2, 3}) {
    const files::Output output{.path = plan.stages[writer].name};
    std::get<job::Chain>(plan.stages[writer].work).sink = output;
    commit.outputs.push_back({writer, output});
  }
  plan.stages.push_back({.name = "commit", .work = commit, .after = {2, 3}});
  Rig rig(plan, 2);
  rig.varies = [](StageIndex stage) { return stage == 0; };
  for (const StageIndex stage : {0, 1, 2}) finish_stage(rig, stage);
  for (const auto worker : std::vector(rig.workers)) rig.lose_worker(worker);
  rig.add_worker();
  rig.add_worker();
  for (const StageIndex stage : {0, 3}) finish_stage(rig, stage);
  CHECK(tasks_granted(rig, 4) == 0);
  rig.run();
  CHECK(rig.ended->state == JobState::succeeded);
  CHECK(tasks_granted(rig, 2) == 2);
}

TEST_CASE("output that was printed from a worker since lost is made again after a restart") {
  Rig rig(plan_with({printing(stage_of("print", 2))}), 2);
  const auto holder = rig.leases.front().worker;
  rig.finish(0);
  rig.lose_worker(holder);
  rig.restart(0);
  rig.run();
  CHECK(rig.ended->state == JobState::succeeded);
  CHECK(rig.printed.size() == 2);
}

TEST_CASE("a stage with rerun = false is not repeated because its reader's width was never stored") {
  auto once = stage_of("once", 1);
  once.rerun = false;
  once.fanout.width_of = 1;
  auto reader = stage_of("reader", 1);
  reader.width.rule = job::Width::Rule::automatic;
  std::get<job::Chain>(reader.work).source =
      std::vector{job::BlockInput{0, job::BlockInput::Mode::partition}};
  Rig rig(plan_with({once, reader}), 1);
  rig.restart(1);
  CHECK(rig.granted.size() == 1);
  CHECK(rig.ended->state == JobState::failed);
}

TEST_CASE("a restart does not release the blocks of a stage that has been computed again") {
  Rig rig(plan_with({stage_of("a", 1), stage_of("b", 1, {0}), stage_of("c", 1, {1})}), 1);
  rig.run([&] { return runs_stage(rig, 2); });
  rig.add_worker();
  rig.lose_worker(rig.workers.front());
  rig.run([&] { return runs_stage(rig, 1); });
  rig.restart(0);
  rig.run();
  CHECK(rig.ended->state == JobState::succeeded);
  CHECK(tasks_granted(rig, 0) == 2);
}

TEST_CASE("a restart remembers a stage's first report, though it came after the loss of its input") {
  auto reader = stage_of("b", 1, {0});
  reader.retries = 1;
  Rig rig(plan_with({stage_of("a", 2), reader}), 2);
  rig.run([&] { return runs_stage(rig, 1); });
  rig.lose_worker(rig.workers[rig.workers.front() == rig.leases.front().worker ? 1 : 0]);
  rig.finish(0, Ending::failed);
  rig.restart(0);
  rig.run();
  CHECK(rig.granted.back().attempt == 1);
}

TEST_CASE("a stage with rerun = false waits until what it follows from is stored, and others do not") {
  auto once = stage_of("once", 1, {1});
  once.rerun = false;
  Rig rig(plan_with({stage_of("a", 1), stage_of("b", 1, {0}), once}), 1);
  finish_stage(rig, 0);
  CHECK(rig.unawaited_entries() == 1);
  finish_stage(rig, 1);
  CHECK(rig.unawaited_entries() == 0);
}

TEST_CASE("a changed result is stored before anything reads it") {
  Rig rig(plan_with({stage_of("random", 1), stage_of("reader", 1, {0})}), 1);
  rig.varies = [](StageIndex stage) { return stage == 0; };
  finish_stage(rig, 0);
  rig.add_worker();
  rig.lose_worker(rig.workers.front());
  finish_stage(rig, 0);
  CHECK(rig.unawaited_entries() == 0);
}

TEST_CASE("after a restart, a commit that was due is taken to have published") {
  const files::Output output{.path = "out"};
  auto writer = stage_of("writer", 1, {0});
  std::get<job::Chain>(writer.work).sink = output;
  const job::Stage commit{.name = "commit", .work = job::Commit{{{1, output}}}, .after = {1}};
  Rig rig(plan_with({stage_of("random", 1), writer, stage_of("other", 1, {0}), commit}), 1);
  rig.varies = [](StageIndex stage) { return stage == 0; };
  for (const StageIndex stage : {0, 1}) finish_stage(rig, stage);
  rig.lose_worker(rig.workers.front());
  rig.restart(0);
  rig.add_worker();
  rig.run();
  REQUIRE(rig.ended->failure);
  CHECK(contains(rig.ended->failure->what(), "already published"));
}

TEST_CASE("a restarted scheduler stops a lease that was given a result since replaced") {
  const std::vector workers{WorkerId{2}};
  Scheduler core({}, Epoch{2});
  Commands out;
  core.await(workers, Rig::job, Time::max());
  core.admit({Rig::job, "user", plan_with({stage_of("random", 1), stage_of("reader", 2, {0})})}, {});
  const auto result = [](std::uint64_t lease, WorkerId worker, std::uint32_t attempt) {
    return Report{.lease = {LeaseId{lease}, {Rig::job, 0}, worker, {0, 1}, attempt},
                  .done_end = 1,
                  .ending = Ending::finished,
                  .output_bytes = 1,
                  .checksum = lease};
  };
  core.replay(Rig::job, result(1, WorkerId{1}, 0));
  core.replay(Rig::job, BlocksLost{WorkerId{1}});
  core.replay(Rig::job, result(3, workers[0], 1));
  core.start(Rig::job, out);
  core.add_worker(Rig::offer_of(workers[0]), {});
  core.adopt({LeaseId{2}, {Rig::job, 1}, workers[0], {0, 1}}, out);
  core.adopt({LeaseId{4}, {Rig::job, 1}, workers[0], {1, 2}}, out);
  REQUIRE(out.size() == 1);
  CHECK(std::get<Stop>(out.front()).lease == LeaseId{2});
}

TEST_CASE("a worker whose link breaks during a recovery is awaited again") {
  const std::vector workers{WorkerId{1}, WorkerId{2}};
  Scheduler core({}, Epoch{2});
  Commands out;
  core.await(workers, Rig::job, Time::max());
  core.add_worker(Rig::offer_of(workers[0]), {});
  core.lose_worker(workers[0], out);
  CHECK(out.empty());
  CHECK(core.add_worker(Rig::offer_of(workers[0]), {}));
}

TEST_CASE("nothing is printed from a changed result until its other readers are known to agree") {
  Rig rig(plan_with({stage_of("random", 1), stage_of("middle", 1, {0}), printing(stage_of("first", 1, {1})),
                     printing(stage_of("second", 1, {0}))}),
          2);
  rig.varies = [](StageIndex stage) { return stage == 0; };
  for (const StageIndex stage : {0, 1, 2}) finish_stage(rig, stage);
  for (const auto worker : std::vector(rig.workers)) rig.lose_worker(worker);
  rig.add_worker();
  rig.add_worker();
  for (const StageIndex stage : {0, 3, 1}) finish_stage(rig, stage);
  CHECK(contains(rig.ended->failure->what(), "already printed"));
  CHECK(rig.printed.size() == 1);
}

TEST_CASE("a task goes to the worker that holds its input") {
  auto reader = stage_of("read", 8);
  std::get<job::Chain>(reader.work).source = std::vector{job::BlockInput{.stage = 0}};
  Rig rig(plan_with({stage_of("write", 8), reader}), 2);
  rig.run([&] { return runs_stage(rig, 1); });
  // The workers now finish out of step.
  for (const int position : {1, 1, 1, 0, 0, 0, 0, 0}) rig.finish(position);
  std::map<TaskIndex, std::set<WorkerId>> places;
  for (const auto& lease : rig.granted) places[lease.tasks.first].insert(lease.worker);
  CHECK(std::ranges::count_if(places, [](auto& entry) { return entry.second.size() == 1; }) >= 7);
}

TEST_CASE("a cancelled job stops its tasks, and then discards what they wrote") {
  Rig rig(writing_plan(), 2);
  rig.finish(0);
  rig.cancel();
  CHECK(rig.stopped == std::set{rig.leases.at(0).id});
  rig.finish(0);
  CHECK((runs_stage(rig, 2) && !rig.ended));
  rig.finish(0);
  CHECK(rig.ended->state == JobState::cancelled);
}

TEST_CASE("a commit is not cut short by a cancellation") {
  Rig rig(writing_plan(), 2);
  rig.run([&] { return runs_stage(rig, 1); });
  rig.cancel();
  CHECK(rig.stopped.empty());
  rig.finish(0);
  CHECK(rig.ended->state == JobState::succeeded);
}

TEST_CASE("a job that no worker can hold says what is short") {
  auto stage = stage_of("train", 1);
  stage.resources = {{"gpu", whole_unit}};
  const Rig rig(plan_with({stage}), 1);
  const auto status = rig.core().find(Rig::job)->status();
  CHECK(status.state == JobState::queued);
  CHECK(contains(status.waiting, "gpu"));
}

TEST_CASE("a restarted scheduler runs nothing twice") {
  for (std::size_t unstored = 0; unstored < 3; ++unstored) {
    Rig rig(plan_with({stage_of("a", 10)}), 2);
    for (int i = 0; i < 5; ++i) rig.finish(0);
    rig.restart(unstored);
    rig.run();
    CHECK(rig.ended->state == JobState::succeeded);
    CHECK(tasks_granted(rig, 0) == 10);
  }
}

}  // namespace shoal::test
