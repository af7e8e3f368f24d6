#include <doctest/doctest.h>

#include "support/errors.hpp"
#include "unit/scheduler/rig.hpp"

namespace shoal::test {
namespace {

job::Plan lone_gang(std::uint32_t retries = 0) {
  return {.name = "one", .stages = {printing(ganged(stage_of("team", 3), retries))}};
}

TEST_CASE("ranks get the roster once all of one attempt have sent their cards") {
  Rig rig(lone_gang(1), 3);
  const auto first = rig.leases;
  rig.send_card(first[2]);
  rig.send_card(first[1]);
  rig.finish(0, Ending::crashed);
  rig.finish(0);
  rig.finish(0);
  REQUIRE(rig.leases.size() == 3);
  rig.send_card(first[0]);
  rig.send_card(rig.leases[2]);
  rig.send_card(rig.leases[0]);
  CHECK(rig.rosters.empty());
  rig.send_card(rig.leases[1]);
  REQUIRE(rig.rosters.size() == 1);
  CHECK(rig.rosters[0].attempt == 1);
  CHECK(rig.rosters[0].cards == std::vector<std::string>{"0", "1", "2"});
  CHECK(rig.rosters[0].workers.size() == 3);
}

TEST_CASE("a failure is blamed on its rank although its echoes are reported first") {
  Rig rig(lone_gang(), 3);
  rig.finish(0, Ending::echo);
  rig.finish(0, Ending::echo);
  CHECK(rig.stopped.empty());
  SUBCASE("at once") {}
  SUBCASE("across a restart") { rig.restart(1); }
  rig.finish(0, Ending::failed);
  CHECK(contains(rig.ended.value().failure->what(), "failed in rank 2"));
}

TEST_CASE("the echoes of a lost worker cost no retry") {
  Rig rig(lone_gang(), 4);
  rig.finish(0, Ending::echo);
  rig.finish(0, Ending::echo);
  rig.lose_worker(rig.leases[0].worker);
  rig.run();
  CHECK(rig.ended.value().state == JobState::succeeded);
}

TEST_CASE("a command's failure stops its gang, and counts only if no rank's worker turns out lost") {
  Rig rig({.name = "one", .stages = {printing(ganged(with_command(stage_of("team", 3))))}}, 4);
  rig.finish(1, Ending::failed);
  CHECK(rig.stopped.size() == 2);
  CHECK(contains(rig.core().explain(Rig::job), "a rank has failed"));
  SUBCASE("all report") {
    SUBCASE("at once") {}
    SUBCASE("across a restart") { rig.restart(0); }
    rig.run();
    CHECK(contains(rig.ended.value().failure.value().what(), "failed in rank 1"));
  }
  SUBCASE("one is lost") {
    rig.lose_worker(rig.leases[0].worker);
    rig.run();
    CHECK(rig.ended.value().state == JobState::succeeded);
  }
}

TEST_CASE("echoes with no other cause count as one failure") {
  Rig rig(lone_gang(1), 3);
  for (int attempt = 0; attempt < 2; ++attempt) {
    REQUIRE(rig.leases.size() == 3);
    rig.finish(1, Ending::echo);
    rig.finish(0, Ending::echo);
    rig.finish(0);
  }
  CHECK(contains(rig.ended.value().failure->what(), "failed in rank 1 (2 tries)"));
}

TEST_CASE("a gang that is to start again explains that it waits for its old ranks") {
  Rig rig(lone_gang(1), 6);
  rig.finish(0, Ending::failed);
  CHECK(rig.leases.size() == 2);
  CHECK(rig.stopped.size() == 2);
  CHECK(contains(rig.core().explain(Rig::job), "starts again once its ranks have stopped; 2 still run"));
}

TEST_CASE("a gang's checkpoints are told apart by its input") {
  Rig rig({.name = "two", .stages = {stage_of("source", 1), printing(ganged(stage_of("team", 2, {0})))}}, 3);
  bool varies = false;
  SUBCASE("the same input") {}
  SUBCASE("another input") { varies = true; }
  rig.varies = [&](StageIndex stage) { return varies && stage == 0; };
  const auto holder = rig.leases[0].worker;
  rig.finish(0);
  const auto first = rig.briefs.back().input_checksum;
  rig.lose_worker(holder);
  rig.run();
  REQUIRE(rig.briefs.size() > 2);
  CHECK((rig.briefs.back().input_checksum != first) == varies);
}

}  // namespace
}  // namespace shoal::test
