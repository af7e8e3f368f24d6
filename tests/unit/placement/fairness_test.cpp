#include <doctest/doctest.h>

#include <array>

#include "rig.hpp"
#include "support/errors.hpp"

namespace shoal::placement {
namespace {

using namespace std::chrono_literals;
using test::contains;
using test::error_of;

TEST_CASE("jobs get equal dominant shares") {
  Rig rig;
  rig.add_nodes(1, units(9, 18));
  const DemandId hungry = rig.submit({20, units(1, 4)});
  const DemandId busy = rig.submit({20, units(3, 1)});
  rig.round();
  CHECK(rig.running(hungry) == 3);
  CHECK(rig.running(busy) == 2);
}

TEST_CASE("users share equally however many jobs each has") {
  Rig rig;
  rig.add_nodes(1, units(12));
  const std::array many{rig.submit({20}), rig.submit({20}), rig.submit({20})};
  const DemandId one = rig.submit({.tasks = 20, .user = "bo"});
  rig.round();
  CHECK(rig.running(one) == 6);
  for (const DemandId demand : many) CHECK(rig.running(demand) == 2);
}

TEST_CASE("queues get their guarantees, and the rest by weight up to their maximums") {
  Rig rig({.queues = {{.path = "a", .guarantee = 0.4},
                      {.path = "b", .weight = 3},
                      {.path = "c", .max = 0.04, .weight = 9}}});
  rig.add_nodes(10, units(10));
  const DemandId a = rig.submit({.tasks = 100, .queue = "a"});
  const DemandId b = rig.submit({.tasks = 100, .queue = "b"});
  const DemandId c = rig.submit({.tasks = 100, .queue = "c"});
  rig.round();
  CHECK(rig.running(a) == 54);
  CHECK(rig.running(b) == 42);
  CHECK(rig.running(c) == 4);
  CHECK(contains(rig.explain(c), "maximum of cpu 4"));
}

TEST_CASE("a leaf is not starved because its sibling holds every GPU") {
  Rig rig({.queues = {{.path = "a"}, {.path = "b"}, {.path = "b.cpu"}, {.path = "b.gpu"}}});
  rig.add_nodes(1, units(10, 0, 10));
  const DemandId gpus = rig.submit({20, units(0, 0, 1), "b.gpu"});
  rig.round();
  const DemandId outside = rig.submit({20, units(1), "a"});
  const DemandId sibling = rig.submit({20, units(1), "b.cpu"});
  rig.round();
  CHECK(rig.running(gpus) == 10);
  CHECK(rig.running(outside) == 5);
  CHECK(rig.running(sibling) == 5);
}

TEST_CASE("priority comes first, and then the order of arrival in a FIFO queue") {
  Rig rig({.queues = {{.path = "default", .policy = QueuePolicy::fifo}}});
  rig.add_nodes(1, units(8));
  const DemandId first = rig.submit({6});
  const DemandId second = rig.submit({6});
  const DemandId urgent = rig.submit({.tasks = 3, .priority = 1});
  rig.round();
  CHECK(rig.running(urgent) == 3);
  CHECK(rig.running(first) == 5);
  CHECK(rig.running(second) == 0);
}

TEST_CASE("a minimum share of a fifth lets five users run, and one alone take everything") {
  Rig rig(
      {.queues = {{.path = "default", .guarantee = 1, .policy = QueuePolicy::fifo, .user_min_share = 0.2}}});
  rig.add_nodes(10, units(10));
  std::vector<DemandId> demands;
  for (const char* user : {"a", "b", "c", "d", "e", "f"})
    demands.push_back(rig.submit({.tasks = 200, .user = user}));
  rig.round();
  for (int user = 0; user < 6; ++user) CHECK(rig.running(demands[user]) == (user < 5 ? 20 : 0));
  for (int user = 1; user < 6; ++user) rig.cancel(demands[user]);
  rig.round();
  CHECK(rig.running(demands[0]) == 100);
}

TEST_CASE("a minimum share keeps no user out of a fair queue") {
  Rig rig({.queues = {{.path = "default", .guarantee = 1, .user_min_share = 0.2}}});
  rig.add_nodes(1, units(60));
  std::vector<DemandId> demands;
  for (const char* user : {"a", "b", "c", "d", "e", "f"})
    demands.push_back(rig.submit({.tasks = 100, .user = user}));
  rig.round();
  for (const DemandId demand : demands) CHECK(rig.running(demand) == 10);
}

TEST_CASE("a user's job beyond the limit starts when another ends") {
  Rig rig({.queues = {{.path = "default", .user_max_jobs = 1}}});
  rig.add_nodes(1, units(8));
  const DemandId first = rig.submit({});
  const DemandId second = rig.submit({});
  const DemandId others = rig.submit({.user = "bo"});
  rig.round();
  CHECK(rig.running(second) == 0);
  CHECK(rig.running(others) == 1);
  CHECK(contains(rig.explain(second), "user_max_jobs"));
  rig.cancel(first);
  rig.round();
  CHECK(rig.running(second) == 1);
}

TEST_CASE("a job counts against its user's limit from its first task") {
  Rig rig({.queues = {{.path = "default", .user_max_jobs = 1}}});
  rig.add_nodes(1, units(8, 0, 1));
  const DemandId hog = rig.submit({.each = units(1, 0, 1), .user = "bo"});
  rig.round();
  rig.submit({.labels = {{"disk", "ssd"}}});
  const DemandId training = rig.submit({.each = units(1, 0, 1)});
  rig.wait(1min);
  const DemandId plain = rig.submit({2});
  rig.round();
  CHECK(rig.running(plain) == 2);
  // Not even the room that was reserved for it lets it past the limit.
  rig.cancel(hog);
  rig.wait(1min);
  CHECK(rig.running(training) == 0);
  rig.allocator.reconfigure(rig.allocator.config());
  rig.round();
  CHECK(rig.running(training) == 0);
  rig.cancel(plain);
  rig.round();
  CHECK(rig.running(training) == 1);
}

TEST_CASE("a job in a FIFO queue is told which older job goes first") {
  Rig rig({.queues = {{.path = "default", .policy = QueuePolicy::fifo}}});
  rig.add_nodes(1, units(2));
  const DemandId older = rig.submit({.tasks = 9, .name = "etl"});
  const DemandId younger = rig.submit({.name = "report"});
  rig.round();
  CHECK(contains(rig.explain(younger), "the older job etl goes first"));
  CHECK_FALSE(contains(rig.explain(older), "older job"));
}

TEST_CASE("a task that is larger than a maximum is told whose") {
  Rig rig({.queues = {{.path = "team", .max = 0.25}, {.path = "team.a"}}});
  rig.add_nodes(1, units(8));
  const JobHandle job = rig.allocator.add_job({"team.a", "ana"}, rig.now);
  CHECK_FALSE(rig.allocator.why_impossible(job, {.resources = units(2)}));
  CHECK(contains(rig.allocator.why_impossible(job, {.resources = units(3)}).value_or(""),
                 "it needs cpu 3, and the maximum of queue \"team\" is cpu 2"));
}

TEST_CASE("work that waits for a GPU does not block work that needs none") {
  Rig rig;
  rig.add_nodes(1, units(8, 0, 1));
  const DemandId training = rig.submit({.tasks = 10, .each = units(1, 0, 1), .priority = 10});
  rig.wait(1h);
  const DemandId plain = rig.submit({10});
  rig.round();
  CHECK(rig.running(training) == 1);
  CHECK(rig.running(plain) == 7);
  CHECK(contains(rig.explain(training), "gpu is short"));
}

TEST_CASE("short leases take turns, whatever their size") {
  Rig rig;
  rig.add_nodes(1, units(4));
  const DemandId narrow = rig.submit({1'000'000});
  const DemandId wide = rig.submit({1'000'000, units(4)});
  int narrow_cores = 0;
  int wide_cores = 0;
  for (int lease = 0; lease < 2000; ++lease) {
    rig.wait(10ms);
    const std::vector<Grant> ending = rig.slots;
    // By then the wide tasks have waited for `reserve_after`.
    if (lease > 1100) {
      narrow_cores += rig.running(narrow);
      wide_cores += 4 * rig.running(wide);
    }
    for (const Grant& grant : ending) {
      rig.finish(grant.demand);
      rig.round();
    }
  }
  CHECK(wide_cores > narrow_cores / 2);
  CHECK(narrow_cores > wide_cores / 2);
}

TEST_CASE("tasks go to their labels, and near their input if it costs no wait") {
  Rig rig;
  rig.add_nodes(3, units(2));
  const NodeId holder = rig.add_nodes(1, units(2));
  const NodeId fast = rig.add_nodes(1, units(2), {{"disk", "ssd"}});
  const DemandId picky = rig.submit({.tasks = 9, .labels = {{"disk", "ssd"}}});
  rig.round();
  CHECK(rig.nodes_of(picky) == std::set{fast});

  const DemandId reader = rig.submit({2});
  rig.allocator.prefer_nodes(reader, std::array{fast, holder});
  rig.round();
  CHECK(rig.nodes_of(reader) == std::set{holder});
  rig.allocator.set_waiting(reader, 1);
  rig.round();
  CHECK(rig.running(reader) == 3);
}

TEST_CASE("more shapes than fit in one mask are each placed where they fit") {
  Rig rig;
  rig.add_nodes(1, units(1000, 100));
  std::vector<DemandId> too_large;
  for (Amount memory = 101; memory < 300; ++memory) too_large.push_back(rig.submit({1, units(1, memory)}));
  const DemandId fitting = rig.submit({5, units(1, 50)});
  rig.round();
  CHECK(rig.running(fitting) == 2);
  CHECK(rig.slots.size() == 2);
  CHECK(contains(rig.explain(too_large[0]), "no worker has more than 100 GiB"));
}

TEST_CASE("tasks of one size are each placed by their own special type, however many types there are") {
  Rig rig;
  NamedResources capacity = units(100);
  std::vector<DemandId> demands;
  for (Amount type = 0; type < 12; ++type) {
    const std::string name = "r" + std::to_string(type);
    capacity[name] = type % 3 * whole_unit;
    demands.push_back(rig.submit({5, {{"cpu", whole_unit}, {name, whole_unit}}}));
  }
  rig.add_nodes(1, capacity);
  const DemandId plain = rig.submit({200});
  rig.round();
  for (int type = 0; type < 12; ++type) CHECK(rig.running(demands[type]) == type % 3);
  CHECK(rig.running(plain) == 88);
}

TEST_CASE("a job is refused by a queue that is unknown, has children or does not list its user") {
  Rig rig({.queues = {{.path = "research", .users = {"ana"}}, {.path = "research.vision"}}});
  CHECK(contains(error_of([&] { rig.submit({.queue = "research.visoin"}); }),
                 "did you mean \"research.vision\""));
  CHECK(contains(error_of([&] { rig.submit({.queue = "research"}); }), "has child queues"));
  CHECK(
      contains(error_of([&] { rig.submit({.queue = "research.vision", .user = "bo"}); }), "may not submit"));
}

TEST_CASE("a new configuration keeps what runs, and may not remove a queue with jobs") {
  Rig rig({.queues = {{.path = "a", .max = 0.25}}});
  rig.add_nodes(1, units(8));
  const DemandId demand = rig.submit({.tasks = 20, .queue = "a"});
  rig.round();
  CHECK(contains(error_of([&] { rig.allocator.reconfigure({}); }), "still has jobs"));
  rig.allocator.reconfigure({.queues = {{.path = "a", .max = 0.75}}});
  CHECK(rig.allocator.snapshot()->queues[0].headroom[cpu_type] == 4 * whole_unit);
  rig.round();
  CHECK(rig.running(demand) == 6);
}

TEST_CASE("a snapshot is shared until something changes, and then stays as it was") {
  Rig rig;
  rig.add_nodes(1, units(2));
  const DemandId demand = rig.submit({3});
  rig.round();
  const auto before = rig.allocator.snapshot();
  CHECK(before == rig.allocator.snapshot());
  rig.finish(demand);
  CHECK(rig.allocator.snapshot()->queues[0].running_slots == 1);
  CHECK(before->queues[0].running_slots == 2);
  CHECK(before->queues[0].waiting_tasks == 1);
}

TEST_CASE("a drained node leaves the capacity that guarantees are a share of") {
  Rig rig;
  const NodeId node = rig.add_nodes(2, units(4));
  const DemandId demand = rig.submit({8});
  rig.round();
  rig.allocator.set_draining(node, true);
  CHECK(rig.allocator.snapshot()->capacity[cpu_type] == 8 * whole_unit);
  rig.finish(demand, 8);
  CHECK(rig.allocator.snapshot()->capacity[cpu_type] == 4 * whole_unit);
}

}  // namespace
}  // namespace shoal::placement
