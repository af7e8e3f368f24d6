#include <doctest/doctest.h>

#include "rig.hpp"
#include "support/errors.hpp"

namespace shoal::placement {
namespace {

using namespace std::chrono_literals;
using test::contains;

/// Ends one of the stream's tasks a second, and returns how many seconds pass before the other starts.
int seconds_until_start(Rig& rig, DemandId stream, DemandId other) {
  int seconds = 0;
  for (; rig.running(other) == 0 && seconds < 1000; ++seconds) {
    rig.finish(stream);
    rig.wait(1s);
  }
  return seconds;
}

TEST_CASE("a gang starts whole or not at all") {
  Rig rig;
  rig.add_nodes(2, units(4));
  const DemandId blocker = rig.submit({1});
  rig.round();
  const DemandId gang = rig.submit({.tasks = 8, .gang = true});
  rig.round();
  CHECK(rig.running(gang) == 0);
  CHECK(contains(rig.explain(gang), "enough for 7 of its 8 tasks"));
  rig.finish(blocker);
  rig.round();
  CHECK(rig.running(gang) == 8);
}

TEST_CASE("a stream of small tasks starves neither a gang nor a large task, even below a maximum") {
  for (const double max : {1.0, 0.5}) {
    for (const Work& large : {Work{.tasks = 8, .gang = true}, Work{1, units(8)}}) {
      CAPTURE(max);
      CAPTURE(large.gang);
      Rig rig({.queues = {{.path = "default", .max = max}}});
      rig.add_nodes(2, units(8));
      const DemandId stream = rig.submit({100'000});
      rig.round();
      const DemandId waiting = rig.submit(large);
      CHECK(seconds_until_start(rig, stream, waiting) < 40);
    }
  }
}

TEST_CASE("a gang that can never start holds nothing") {
  Rig rig({.queues = {{.path = "default", .max = 0.9}}});
  rig.add_nodes(10, units(3));
  const DemandId stream = rig.submit({100'000});
  rig.round();
  const DemandId gang = rig.submit({.tasks = 11, .each = units(2), .gang = true});
  CHECK(seconds_until_start(rig, stream, gang) == 1000);
  CHECK(rig.running(stream) == 27);
  CHECK(contains(rig.explain(gang), "can hold only 10"));
}

TEST_CASE("only tasks that end before a reservation fill the gap") {
  Rig rig;
  rig.add_nodes(2, units(4));
  const DemandId blocker = rig.submit({.tasks = 4, .time_limit = 1000s});
  rig.round();
  const DemandId gang = rig.submit({.tasks = 8, .gang = true});
  rig.wait(100s);
  const DemandId unknown = rig.submit({1});
  const DemandId slow = rig.submit({.tasks = 1, .time_limit = 901s});
  const DemandId quick = rig.submit({.tasks = 4, .time_limit = 900s});
  rig.round();
  CHECK(rig.running(unknown) + rig.running(slow) == 0);
  CHECK(rig.running(quick) == 4);
  CHECK(contains(rig.explain(gang), "will be free within 15 min"));
  rig.finish(blocker, 4);
  rig.finish(quick, 4);
  rig.round();
  CHECK(rig.running(gang) == 8);
}

TEST_CASE("held room is given up as soon as its task has started elsewhere") {
  Rig rig;
  rig.add_nodes(1, units(4));
  rig.submit({1});
  rig.round();
  const DemandId large = rig.submit({1, units(4)});
  rig.wait(20s);
  const DemandId small = rig.submit({3});
  rig.wait(1s);
  REQUIRE(rig.running(small) == 0);
  rig.cancel(small);
  rig.add_nodes(1, units(4));
  rig.round();
  CHECK(rig.running(large) == 1);
  CHECK_FALSE(rig.allocator.snapshot()->nodes[0].reserved);
}

TEST_CASE("one user's many gangs starve neither another's tasks nor another's gang") {
  for (const bool gang : {false, true}) {
    CAPTURE(gang);
    Rig rig;
    rig.add_nodes(2, units(4));
    std::vector<DemandId> gangs(30);
    for (DemandId& demand : gangs) demand = rig.submit({.tasks = 8, .gang = true});
    rig.wait(60s);
    const DemandId others = rig.submit({.tasks = 8, .user = "bo", .gang = gang});
    int turns = 0;
    for (; rig.running(others) == 0; ++turns) {
      rig.wait(60s);
      rig.finish(rig.slots.at(0).demand, 8);
      rig.round();
    }
    CHECK(turns <= 3);
  }
}

}  // namespace
}  // namespace shoal::placement
