#include "worker/supervisor.hpp"

#include <doctest/doctest.h>

#include <utility>

#include "base/units.hpp"
#include "support/errors.hpp"

namespace shoal::worker {
namespace {

using namespace std::chrono_literals;

struct Supervised {
  /// Returns the commands of one kind since the last call, and forgets the others.
  template <class Kind>
  std::vector<Kind> take() {
    std::vector<Kind> found;
    for (const auto& command : std::exchange(out, {})) {
      if (const auto* one = std::get_if<Kind>(&command)) found.push_back(*one);
    }
    return found;
  }

  void offer(Assignment assignment = {}) {
    assignment.lease = {LeaseId{++leases}, {JobId{1}, 0}, WorkerId{1}, {0, 10}};
    core.on_lease(std::move(assignment), now, out);
  }

  Assign start(Assignment assignment = {}) {
    offer(std::move(assignment));
    return take<Assign>().at(0);
  }

  bool finish(const Assign& assign) {
    return core.on_report(assign.executor, assign.lease, assign.lease.tasks.end, Ending::finished, now, out);
  }

  void pass(Duration time) { core.on_time(now += time, out); }

  Supervisor core{{{{"cpu", 4 * whole_unit}, {"memory", 8 * gib}, {"gpu", 3 * whole_unit}}, {"5", "7"}}};
  Commands out;
  Time now;
  std::uint64_t leases = 0;
};

}  // namespace

TEST_CASE_FIXTURE(Supervised, "an executor is used again, but only for its own account") {
  const auto first = start({.account = "a"});
  REQUIRE(finish(first));
  offer({.account = "b"});
  CHECK(take<Spawn>().at(0).account == "b");
  CHECK(start({.account = "a"}).executor == first.executor);
}

TEST_CASE_FIXTURE(Supervised, "an idle executor is retired after a minute") {
  finish(start());
  CHECK(core.next_wakeup() == now + 60s);
  pass(60s);
  CHECK(take<Signal>().size() == 1);
}

TEST_CASE_FIXTURE(Supervised, "whole GPUs go to one task each, and fractions share one") {
  const auto with_gpu = [&](Amount amount) { return start({.resources = {{"gpu", amount}}}); };
  CHECK(start().gpus.empty());
  CHECK(with_gpu(whole_unit / 2).gpus == "5");
  const auto pair = with_gpu(2 * whole_unit);
  CHECK(pair.gpus == "7,0");
  finish(pair);
  CHECK(with_gpu(whole_unit / 2).gpus == "5");
  CHECK(with_gpu(whole_unit).gpus == "7");
}

TEST_CASE_FIXTURE(Supervised, "a lease waits until one GPU has room for it, and holds up no other") {
  const auto gpu = [](Amount tenths) { return Assignment{.resources = {{"gpu", tenths * whole_unit / 10}}}; };
  const auto first = start(gpu(6));
  const auto second = start(gpu(6));
  start(gpu(6));
  offer(gpu(10));
  offer(gpu(6));
  CHECK(take<Assign>().empty());
  CHECK(core.leases().size() == 5);
  CHECK(start().gpus.empty());
  const auto small = start(gpu(2));
  CHECK(small.gpus == "5");

  finish(first);
  CHECK(take<Assign>().at(0).lease.id == LeaseId{5});
  finish(second);
  const auto whole = take<Assign>().at(0);
  CHECK(whole.lease.id == LeaseId{4});
  CHECK(whole.gpus == "7");
}

TEST_CASE_FIXTURE(Supervised, "a task past its time limit gets SIGTERM, then SIGKILL, and fails") {
  const auto assign = start({.time_limit = 90s});
  pass(90s);
  CHECK_FALSE(take<Signal>().at(0).force);
  pass(10s);
  CHECK(take<Signal>().at(0).force);
  core.on_exit(assign.executor, {"was killed"}, now, out);
  const auto end = take<ReportEnd>().at(0);
  CHECK(end.ending == Ending::failed);
  CHECK(test::contains(end.cause, "time limit"));
  CHECK(end.ran_for == 100s);
}

TEST_CASE_FIXTURE(Supervised, "stated memory is watched, and is taken from the pool's budget") {
  CHECK(core.pool_budget_bytes() == 4 * gib);
  const auto assign = start({.resources = {{"memory", 7 * gib}}});
  CHECK(core.pool_budget_bytes() == gib);
  pass(1s);
  CHECK(take<CheckMemory>().at(0).executor == assign.executor);
  core.on_memory_exceeded(assign.executor, out);
  core.on_exit(assign.executor, {"was killed"}, now, out);
  CHECK(test::contains(take<ReportEnd>().at(0).cause, "memory"));
  CHECK(core.pool_budget_bytes() == 4 * gib);
}

TEST_CASE_FIXTURE(Supervised, "a crash is reported for the tasks that were not reported before") {
  const auto assign = start();
  REQUIRE(core.on_report(assign.executor, assign.lease, 4, Ending::none, now, out));
  core.on_exit(assign.executor, {"was killed by signal 11"}, now, out);
  const auto end = take<ReportEnd>().at(0);
  CHECK(end.ending == Ending::crashed);
  CHECK(end.lease.tasks == TaskRange{4, 10});
}

TEST_CASE_FIXTURE(Supervised, "an executor that reports tasks that it was not given is killed") {
  auto assign = start();
  ++assign.lease.tasks.end;
  CHECK_FALSE(finish(assign));
  CHECK(take<Signal>().at(0).force);
}

TEST_CASE_FIXTURE(Supervised, "new leases wait until disowned ones have gone, of which nothing is reported") {
  const auto old = start();
  core.stop_all(now, out);
  offer();
  CHECK(take<Assign>().empty());
  CHECK_FALSE(finish(old));
  CHECK(take<Assign>().at(0).executor != old.executor);
}

TEST_CASE_FIXTURE(Supervised, "a lease waits for the room that a stopped one still takes") {
  const auto old = start({.resources = {{"memory", 5 * gib}}});
  core.stop(old.lease.id, now, out);
  start({.resources = {{"memory", 2 * gib}}});
  offer({.resources = {{"memory", 2 * gib}}});
  CHECK(take<Assign>().empty());
  core.on_exit(old.executor, {"has left"}, now, out);
  CHECK(take<Assign>().size() == 1);
}

}  // namespace shoal::worker
