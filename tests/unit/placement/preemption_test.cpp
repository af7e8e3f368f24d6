#include <doctest/doctest.h>

#include <utility>

#include "rig.hpp"
#include "support/errors.hpp"

namespace shoal::placement {
namespace {

using namespace std::chrono_literals;

ClusterConfig owner_and_borrower() {
  return {.queues = {{.path = "owner", .guarantee = 0.75}, {.path = "borrower", .guarantee = 0.25}}};
}

TEST_CASE("what was lent comes back after preempt_after, from the youngest tasks") {
  Rig rig(owner_and_borrower());
  rig.add_nodes(1, units(8));
  const DemandId old = rig.submit({.tasks = 2, .queue = "borrower"});
  rig.wait(5s);
  const DemandId young = rig.submit({.tasks = 20, .queue = "borrower"});
  rig.wait(5s);
  const DemandId owner = rig.submit({.tasks = 20, .queue = "owner"});
  rig.wait(29s);
  CHECK(rig.preempted.empty());
  CHECK(test::contains(rig.explain(owner), "under its guarantee"));
  rig.wait(10min);
  CHECK(rig.preempted.size() == 6);
  rig.stop_preempted();
  CHECK(rig.running(owner) == 6);
  CHECK(rig.running(old) == 2);
  CHECK(rig.running(young) == 0);
  rig.wait(10min);
  CHECK(rig.preempted.empty());
}

TEST_CASE("tasks are stopped only where that lets the starved task fit") {
  Rig rig(owner_and_borrower());
  const NodeId large = rig.add_nodes(1, units(4));
  rig.submit({.tasks = 100, .queue = "borrower"});
  rig.wait(5s);
  rig.add_nodes(4, units(1));
  rig.wait(5s);
  const DemandId owner = rig.submit({1, units(3), "owner"});
  rig.wait(1min);
  CHECK(rig.preempted.size() == 3);
  rig.stop_preempted();
  CHECK(rig.nodes_of(owner) == std::set{large});
}

TEST_CASE("nothing is stopped that may not rerun, nor for work beyond a guarantee") {
  for (const bool preemptible : {false, true}) {
    Rig rig(owner_and_borrower());
    rig.add_nodes(1, units(8));
    rig.submit({.tasks = 8, .queue = "borrower", .preemptible = preemptible});
    rig.round();
    const DemandId owner = rig.submit({1, units(preemptible ? 7 : 1), "owner"});
    rig.wait(5s);
    CHECK_FALSE(test::contains(rig.explain(owner), "taken back"));
    CHECK(test::contains(rig.explain(owner), "rerun = false") == !preemptible);
    rig.wait(1h);
    CHECK(rig.preempted.empty());
  }
}

TEST_CASE("nothing is stopped for jobs that their user's limit will hold back") {
  ClusterConfig config = owner_and_borrower();
  config.queues[0].user_max_jobs = 2;
  Rig rig(config);
  rig.add_nodes(8, units(1));
  rig.submit({.tasks = 8, .queue = "borrower"});
  rig.round();
  for (int job = 0; job < 5; ++job) rig.submit({.queue = "owner"});
  rig.wait(10min);
  CHECK(rig.preempted.size() == 2);
}

TEST_CASE("a gang is stopped whole, and room for a gang is made all at once") {
  Rig rig(owner_and_borrower());
  rig.add_nodes(2, units(4));
  rig.submit({.tasks = 8, .queue = "borrower", .gang = true});
  rig.round();
  const DemandId owner = rig.submit({.tasks = 5, .queue = "owner", .gang = true});
  rig.wait(1min);
  CHECK(rig.preempted.size() == 8);
  rig.stop_preempted();
  CHECK(rig.running(owner) == 5);
}

TEST_CASE("a queue gets its guarantee back from a sibling that has reached their parent's maximum") {
  Rig rig({.queues = {{.path = "team", .guarantee = 0.5, .max = 0.5},
                      {.path = "team.a", .guarantee = 0.5},
                      {.path = "team.b", .guarantee = 0.5}}});
  rig.add_nodes(4, units(4));
  const DemandId borrower = rig.submit({.tasks = 100, .queue = "team.a"});
  rig.round();
  const DemandId owner = rig.submit({100, units(2), "team.b"});
  rig.wait(1min);
  CHECK(rig.preempted.size() == 4);
  // They stop one by one, and the borrower must not take the room back meanwhile.
  for (const SlotId slot : std::exchange(rig.preempted, {})) {
    rig.preempted = {slot};
    rig.stop_preempted();
    rig.wait(2s);
    CHECK(rig.preempted.empty());
  }
  CHECK(rig.running(owner) == 2);
  CHECK(rig.running(borrower) == 4);
}

TEST_CASE("another queue's reservation gives way to a guarantee") {
  Rig rig(owner_and_borrower());
  rig.add_nodes(2, units(4));
  rig.submit({.tasks = 1, .queue = "borrower"});
  rig.round();
  rig.submit({.tasks = 8, .queue = "borrower", .gang = true});
  rig.wait(1min);
  const DemandId owner = rig.submit({.tasks = 6, .queue = "owner"});
  rig.wait(1min);
  CHECK(rig.running(owner) == 6);
  CHECK(rig.preempted.empty());
}

}  // namespace
}  // namespace shoal::placement
