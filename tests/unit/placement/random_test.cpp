#include <doctest/doctest.h>

#include <random>
#include <span>

#include "reference.hpp"

namespace shoal::placement {
namespace {

using namespace std::chrono_literals;

/// A random cluster and workload, mirrored in the reference.
class Trial {
 public:
  explicit Trial(unsigned seed) : random_(seed), rig(reference.config = random_queues()) {
    for (int count = 2 + draw(4); count > 0; --count) add_node();
  }

  int draw(std::size_t choices) { return static_cast<int>(random_() % choices); }

  ClusterConfig random_queues() {
    ClusterConfig config{.preempt_after = 5s, .reserve_after = 3s, .queues = {}};
    for (const char* path : {"a", "a.x", "a.y", "b", "c", "c.x", "c.y", "c.y.p", "c.y.q"}) {
      config.queues.push_back({.path = path,
                               .guarantee = 0.1 * draw(4),
                               .max = draw(4) == 0 ? 0.5 + 0.1 * draw(5) : 1,
                               .weight = 1.0 + draw(3),
                               .policy = draw(4) == 0 ? QueuePolicy::fifo : QueuePolicy::fair});
    }
    return config;
  }

  void add_node() {
    const NamedResources capacity = units(4 + draw(9), 8 + draw(25), draw(3));
    reference.nodes[rig.add_nodes(1, capacity)] = capacity;
  }

  Work random_work() {
    constexpr std::array leaves{"a.x", "a.y", "b", "c.x", "c.y.p", "c.y.q"};
    return {.tasks = 1U + draw(12),
            .each = units(1 + draw(3), draw(7), draw(6) == 0 ? 1 : 0),
            .queue = leaves[draw(leaves.size())],
            .user = std::to_string(draw(3)),
            .priority = draw(8) == 0 ? 1 : 0};
  }

  void submit(const Work& work) { reference.jobs[rig.submit(work)] = {work, work.tasks}; }

  /// Runs a round, checks that each grant has room, and shows it to `check` before it is recorded.
  template <class Check>
  void round(Check check) {
    const std::size_t before = rig.slots.size();
    rig.round();
    for (const Grant& grant : std::span(rig.slots).subspan(before)) {
      Reference::Job& job = reference.jobs.at(grant.demand);
      REQUIRE(job.waiting > 0);
      REQUIRE(reference.fits_on(grant.node, job.work.each));
      REQUIRE(reference.keeps_maximums(job.work));
      check(grant);
      --job.waiting;
      job.running.push_back(grant.node);
    }
  }

  Grant forget(std::size_t index) {
    const Grant grant = rig.slots[index];
    rig.slots.erase(rig.slots.begin() + static_cast<std::ptrdiff_t>(index));
    rig.preempted.erase(grant.slot);
    auto& running = reference.jobs.at(grant.demand).running;
    running.erase(std::ranges::find(running, grant.node));
    return grant;
  }

  void end_random_tasks() {
    for (int count = draw(4); count > 0 && !rig.slots.empty(); --count) {
      rig.allocator.release(forget(draw(rig.slots.size())).slot);
    }
  }

 private:
  std::mt19937 random_;

 public:
  Reference reference;
  Rig rig;
};

TEST_CASE("every grant is the reference's choice, and nothing that fits is left waiting") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    Trial trial(seed);
    // The clock stands still, so no room is reserved.
    for (int step = 0; step < 60; ++step) {
      for (int count = step == 0 ? 12 : trial.draw(4) / 3; count > 0; --count)
        trial.submit(trial.random_work());
      if (trial.draw(30) == 0) trial.add_node();
      if (trial.draw(30) == 0)
        trial.rig.allocator.reconfigure(trial.reference.config = trial.random_queues());
      trial.end_random_tasks();
      trial.round([&](const Grant& grant) {
        REQUIRE(std::ranges::count(trial.reference.next(), grant.demand) == 1);
      });
      REQUIRE(trial.reference.next().empty());
    }
  }
}

/// Some of the preempted tasks stop, and wait to run again. A gang waits once all of it has stopped.
void stop_some_preempted(Trial& trial) {
  for (std::size_t index = trial.rig.slots.size(); index-- > 0;) {
    if (!trial.rig.preempted.contains(trial.rig.slots[index].slot) || trial.draw(2) == 0) continue;
    const Grant grant = trial.forget(index);
    Reference::Job& job = trial.reference.jobs.at(grant.demand);
    REQUIRE(job.work.preemptible);
    trial.rig.allocator.release(grant.slot);
    if (!job.work.gang) ++job.waiting;
    if (job.work.gang && job.running.empty()) job.waiting = job.work.tasks;
    trial.rig.allocator.set_waiting(grant.demand, job.waiting);
  }
}

void replace_random_node(Trial& trial) {
  const NodeId node =
      std::next(trial.reference.nodes.begin(), trial.draw(trial.reference.nodes.size()))->first;
  for (std::size_t index = trial.rig.slots.size(); index-- > 0;) {
    if (trial.rig.slots[index].node == node) trial.forget(index);
  }
  trial.rig.allocator.remove_node(node);
  trial.reference.nodes.erase(node);
  trial.add_node();
}

void disturb(Trial& trial) {
  if (trial.draw(4) == 0) {
    Work work = trial.random_work();
    work.gang = trial.draw(3) == 0;
    work.preemptible = trial.draw(8) != 0;
    if (trial.draw(2) == 0) work.time_limit = 1s * (1 + trial.draw(30));
    trial.submit(work);
  }
  if (trial.draw(60) == 0) replace_random_node(trial);
  if (trial.draw(60) == 0) trial.rig.allocator.reconfigure(trial.reference.config = trial.random_queues());
}

TEST_CASE("with gangs, preemption and lost nodes, limits hold and all work that can run does") {
  std::uint64_t preemptions = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Trial trial(seed);
    Rig& rig = trial.rig;
    for (int step = 0; step < 200 || !rig.slots.empty() || rig.allocator.next_wakeup(); ++step) {
      REQUIRE(step < 5000);
      if (step < 200) disturb(trial);
      if (step >= 200 || trial.draw(3) == 0) trial.end_random_tasks();
      stop_some_preempted(trial);
      rig.now += 1s;
      trial.round([](const Grant&) {});
      for (const auto& [id, job] : trial.reference.jobs) {
        if (job.work.gang) REQUIRE((job.waiting == 0 || job.waiting == job.work.tasks));
      }
    }

    const auto snapshot = rig.allocator.snapshot();
    preemptions += snapshot->preemptions;
    CHECK(snapshot->used == Resources{});
    for (const auto& [id, job] : trial.reference.jobs) {
      if (job.waiting == 0) continue;
      const std::string reason = rig.explain(id);
      CAPTURE(reason);
      CHECK((reason.find("a worker that can hold it joins") != std::string::npos ||
             reason.find("raise that queue's `max`") != std::string::npos));
    }
  }
  CHECK(preemptions > 100);
}

}  // namespace
}  // namespace shoal::placement
