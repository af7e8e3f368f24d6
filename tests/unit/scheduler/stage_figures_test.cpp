#include "scheduler/stage_figures.hpp"

#include <doctest/doctest.h>

#include "unit/scheduler/rig.hpp"

namespace shoal::test {
namespace {

using namespace std::literals;

Report timed_report(TaskRange tasks, TaskIndex done_end, Duration from, Duration to, Duration slowest) {
  return {.lease = {.tasks = tasks},
          .done_end = done_end,
          .ending = done_end == tasks.end ? Ending::finished : Ending::failed,
          .busy = to - from,
          .measures = {.ended_unix = to, .slowest_task = tasks.first, .slowest = slowest}};
}

TEST_CASE("a stage's time covers its failures, and its mean and slowest tasks do not") {
  StageFigures figures;
  figures.add(timed_report({0, 3}, 3, 12s, 15s, 1s));
  figures.add(timed_report({3, 4}, 4, 11s, 16s, 5s));
  figures.add(timed_report({4, 5}, 4, 13s, 99s, 0s));
  CHECK(figures.ended_unix - figures.started_unix == 88s);
  CHECK(figures.mean() == 2s);
  CHECK(figures.slowest == 5s);
  CHECK(figures.slowest_task == 3);
}

TEST_CASE("each further run of a task is a retry, whatever ended the last, and a restart keeps the count") {
  auto stage = stage_of("work", 2);
  stage.retries = 1;
  Rig rig({.name = "job", .stages = {printing(stage)}}, 2);
  const auto retries = [&] { return rig.core().find(Rig::job)->status().stages.at(0).figures.retries; };
  rig.finish(0, Ending::failed);
  CHECK(retries() == 1);
  rig.lose_worker(rig.leases.back().worker);
  CHECK(retries() == 1);
  rig.restart(0);
  CHECK(retries() == 1);
  rig.run();
  CHECK(rig.ended.value().stages.at(0).figures.retries == 2);
}

}  // namespace
}  // namespace shoal::test
