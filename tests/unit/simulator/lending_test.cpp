// What preemption and reservations do to each other shows only over many tasks, so it is tested in
// simulations.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "simulator/simulation.hpp"
#include "support/scratch.hpp"

namespace shoal::simulator {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view halves = "queue.a.guarantee = '50%'\nqueue.b.guarantee = '50%'";

/// Each node has 8 cores and 2 GPUs.
Report simulate_jobs(const std::string& jobs, int nodes = 1, std::string_view config = halves) {
  const test::Scratch scratch;
  test::write_text("cluster.toml", config);
  test::write_text("scenario.toml", "config = 'cluster.toml'\nnodes = [{ count = " + std::to_string(nodes) +
                                        ", resources = { cpu = 8, gpu = 2 } }]\njobs = [" + jobs + "]");
  return simulate(read_scenario("scenario.toml"));
}

TEST_CASE("work that is larger than its queue's guarantee neither starves nor is stopped for ever") {
  for (const std::string large : {"resources.cpu = 6", "tasks = 6, gang = true"}) {
    for (const std::string length : {"'10s'", "['100s', '300s']"}) {
      CAPTURE(large);
      CAPTURE(length);
      const Report report =
          simulate_jobs(fmt::format("{{ queue = 'b', duration = '100s', {} }}, {{ queue = 'a', submit = "
                                    "'1s', tasks = 4000, duration = {} }}",
                                    large, length));
      CHECK(report.jobs[0].finish < 1500s);
      CHECK(report.preemptions <= (large.ends_with("true") ? 12 : 2));
      CHECK(report.utilisation[0] > 0.97);
    }
  }
}

TEST_CASE("a task that hardly ends takes no more from a guarantee than its own queue's on average") {
  const Report report = simulate_jobs(R"({ queue = "b", duration = "1000h", resources.cpu = 8 },
    { queue = "a", submit = "1s", tasks = 4000, duration = "10s" })");
  CHECK(report.preemptions <= 8);
  CHECK(report.jobs[1].finish < 3 * 5000s);
}

TEST_CASE("large work below a parent's maximum gets its stint too") {
  const Report report = simulate_jobs(R"({ queue = "team.b", duration = "100s", resources.cpu = 6 },
    { queue = "team.a", submit = "1s", tasks = 4000, duration = "10s" })",
                                      2, R"(queue.team = { guarantee = "50%", max = "50%" }
    queue."team.a".guarantee = "50%"
    queue."team.b".guarantee = "50%")");
  CHECK(report.jobs[0].finish < 500s);
  CHECK(report.preemptions == 2);
}

TEST_CASE("a borrower's reservation does not take back what preemption has freed") {
  const std::string borrower =
      "{ queue = 'b', tasks = 800, duration = '1h' }, { queue = 'a', submit = '1s', ";
  const Report gpus = simulate_jobs(borrower + "tasks = 200, duration = '10s', resources.gpu = 1 }");
  CHECK(gpus.preemptions == 1);
  CHECK(gpus.jobs[1].finish == 2031s);
  const Report wide = simulate_jobs(borrower + "tasks = 8, duration = '100s', resources.cpu = 3 }");
  CHECK(wide.preemptions == 3);
  CHECK(wide.jobs[1].finish == 831s);
  CHECK(simulate_jobs(borrower + "tasks = 1000, duration = ['30s', '90s'], resources.cpu = 4 }", 10)
            .preemptions == 40);
}

TEST_CASE("a second task that does not fit beside a guarantee is not started again and again") {
  const Report report = simulate_jobs(R"({ queue = "b", tasks = 20, duration = "100s", resources.cpu = 3 },
    { queue = "a", submit = "1s", tasks = 4000, duration = "10s" })");
  CHECK(report.preemptions == 1);
  CHECK(report.jobs[0].finish <= 2100s);
}

TEST_CASE("one stage's stints do not stop another of its queue again and again") {
  const Report report = simulate_jobs(R"({ queue = "b", tasks = 24, duration = "300s", resources.cpu = 5 },
    { queue = "a", submit = "15s", tasks = 8000, duration = "10s" },
    { queue = "b", submit = "56s", tasks = 2000, duration = "10s" },
    { queue = "b", submit = "98s", tasks = 3, gang = true, duration = "300s" })",
                                      2, "queue.a.guarantee = '70%'\nqueue.b.guarantee = '20%'");
  CHECK(report.jobs[3].preemptions <= 3);
  CHECK(report.jobs[3].finish < 1500s);
}

TEST_CASE("a gang that was preempted does not wait for a guarantee that cannot be used") {
  const Report report =
      simulate_jobs(R"({ queue = "b", user = "g", tasks = 6, gang = true, duration = "100s" },
    { queue = "a", submit = "1s", tasks = 4, duration = "60s" },
    { queue = "a", submit = "2s", tasks = 100, duration = "100s", resources.gpu = 2 },
    { queue = "b", submit = "3s", tasks = 7000, duration = ["5s", "15s"] })");
  CHECK(report.jobs[0].preemptions == 6);
  CHECK(report.jobs[0].finish < 300s);
}

}  // namespace
}  // namespace shoal::simulator
