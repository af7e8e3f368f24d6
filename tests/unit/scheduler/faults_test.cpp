#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "support/errors.hpp"
#include "unit/scheduler/rig.hpp"

namespace shoal::test {
namespace {

/// Stages that read earlier ones at random, and a last that prints from them all.
job::Plan random_plan(std::mt19937& random, std::uint32_t printing_tasks) {
  job::Plan plan{.name = "random"};
  std::vector<StageIndex> unread;
  for (StageIndex index = 0, count = 1 + random() % 5; index < count; ++index) {
    std::vector<StageIndex> inputs;
    for (StageIndex input = 0; input < index; ++input) {
      if (random() % 2 == 0) continue;
      inputs.push_back(input);
      std::erase(unread, input);
    }
    plan.stages.push_back(stage_of("s" + std::to_string(index), 1 + random() % 12, inputs));
    unread.push_back(index);
  }
  plan.stages.push_back(printing(stage_of("print", printing_tasks, unread)));
  return plan;
}

/// As many ranks as there are workers, at most.
job::Plan with_gangs(job::Plan plan, std::mt19937& random) {
  for (job::Stage& stage : plan.stages) {
    if (random() % 2 == 0) continue;
    stage = ganged(random() % 2 == 0 ? with_command(stage) : stage, 100);
    stage.width.tasks = 1 + random() % 3;
  }
  return plan;
}

/// Only ranks fail, since only gangs have retries.
Ending random_ending(const Rig& rig, std::size_t position, std::uint64_t dice) {
  const auto brief = std::ranges::find(rig.briefs, rig.leases[position].stage, &Brief::stage);
  if (brief->gang && (dice == 4 || dice == 5)) return dice == 4 ? Ending::failed : Ending::echo;
  return dice == 3 ? Ending::stopped : Ending::finished;
}

void run_with_faults(Rig& rig, std::mt19937& random, bool restarts) {
  for (int faults = 0, steps = 0; !rig.ended; ++steps) {
    REQUIRE(!rig.leases.empty());
    REQUIRE(steps < 2000);
    const auto dice = faults < 2 ? random() % 24 : 24;
    faults += dice < 3 ? 1 : 0;
    if (dice == 0 && restarts) {
      rig.restart(random() % 4);
    } else if (dice < 3) {
      const auto victim = rig.workers[random() % rig.workers.size()];
      rig.add_worker();
      rig.lose_worker(victim);
    } else {
      const auto position = random() % rig.leases.size();
      rig.finish(position, random_ending(rig, position, dice));
    }
  }
}

}  // namespace

TEST_CASE("lost workers, preemption and restarts never change a job's output") {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto plan = random_plan(random, 6);
    Rig calm(plan, 1);
    calm.run();
    Rig rig(plan, 3);
    rig.task_time = std::chrono::milliseconds(1 + random() % 10);
    run_with_faults(rig, random, true);
    INFO((rig.ended->failure ? rig.ended->failure->what() : ""));
    REQUIRE(rig.ended->state == JobState::succeeded);
    REQUIRE(rig.printed == calm.printed);
  }
}

TEST_CASE("gangs run and are read only whole, and no fault changes a job's output") {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto plan = with_gangs(random_plan(random, 6), random);
    Rig calm(plan, 3);
    calm.run();
    Rig rig(plan, 3);
    run_with_faults(rig, random, true);
    INFO((rig.ended->failure ? rig.ended->failure->what() : ""));
    REQUIRE(rig.ended->state == JobState::succeeded);
    REQUIRE(rig.printed == calm.printed);
  }
}

TEST_CASE("workers that are switched off once they are drained make no task run twice") {
  int moves = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto plan = with_gangs(random_plan(random, 6), random);
    Rig calm(plan, 3);
    calm.run();
    Rig rig(plan, 3);
    std::set<WorkerId> drained;
    for (int steps = 0; !rig.ended; ++steps) {
      REQUIRE(steps < 2000);
      const auto dice = random() % 12;
      if (const auto victim = rig.workers[random() % rig.workers.size()];
          dice == 0 && drained.insert(victim).second) {
        rig.add_worker();
        rig.drain(victim);
      } else if (!rig.moves.empty() && (dice < 6 || rig.leases.empty())) {
        rig.finish_move();
        ++moves;
      } else {
        REQUIRE(!rig.leases.empty());
        rig.finish(random() % rig.leases.size());
      }
    }
    REQUIRE(rig.printed == calm.printed);
    REQUIRE(std::ranges::none_of(rig.granted, [](const Lease& lease) { return lease.attempt > 0; }));
    for (const WorkerId worker : drained) REQUIRE(std::ranges::count(rig.workers, worker) == 0);
  }
  CHECK(moves > 1000);
}

TEST_CASE("a gang that gives another result each time prints that of one attempt") {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Rig rig({.name = "one", .stages = {printing(ganged(stage_of("gang", 3), 100))}}, 3);
    rig.varies = [](StageIndex) { return true; };
    run_with_faults(rig, random, true);
    REQUIRE(rig.printed.size() == 3);
    REQUIRE(rig.printed == std::vector{rig.printed[0], rig.printed[0] + 1, rig.printed[0] + 2});
  }
}

TEST_CASE("when a stage gives another result each time, all that is printed comes of one result") {
  int succeeded = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Rig rig(random_plan(random, 6), 3);
    rig.varies = [](StageIndex stage) { return stage == 0; };
    run_with_faults(rig, random, false);
    // Printing tasks read the same input, so their results differ by their numbers alone.
    for (std::size_t task = 0; task < rig.printed.size(); ++task)
      REQUIRE(rig.printed[task] == rig.printed[0] + task);
    if (rig.ended->failure) REQUIRE(contains(rig.ended->failure->what(), "already printed"));
    succeeded += rig.printed.size() == 6 ? 1 : 0;
  }
  CHECK(succeeded > 1000);
}

}  // namespace shoal::test
