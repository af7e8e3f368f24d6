#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

double over_workers(const Cluster& cluster, std::string_view name, std::string_view label = {}) {
  return cluster.worker_metrics("w0").sum(name, label) + cluster.worker_metrics("w1").sum(name, label);
}

/// Numbers cross a hash exchange into commands that write a folder.
std::string shuffle_job(std::size_t numbers) {
  return stage("numbers", {R"(operator = "range")", "options = { count = " + std::to_string(numbers) + " }",
                           "tasks = 4"}) +
         stage("copy", {R"(input = { from = "numbers", exchange = "hash" })", shell("cat"), "tasks = 4",
                        R"(output = { dir = "out" })"});
}

}  // namespace

TEST_CASE("a shuffled byte is encoded once, read in place, and crosses a link at most once") {
  constexpr std::size_t numbers = 1'000'000;
  const auto bytes = static_cast<double>(join_lines(numbers_below(numbers)).size());
  Cluster cluster;
  cluster.run(shuffle_job(numbers));
  CHECK(over_workers(cluster, "shoal_block_encoded_bytes_total") == bytes);
  CHECK(over_workers(cluster, "shoal_block_read_bytes_total") == bytes);
  const auto copied = over_workers(cluster, "shoal_block_sent_bytes_total");
  CHECK(copied > 0);
  CHECK(copied < bytes);
  CHECK(over_workers(cluster, "shoal_block_spilled_bytes_total") == 0);
}

TEST_CASE("inside one worker a shuffled byte is never copied, and its segments are recycled") {
  Cluster cluster(1);
  const auto pool = [&](std::string_view name, std::string_view label = {}) {
    return cluster.worker_metrics("w0").sum(name, label);
  };
  for (int run = 0; run < 3; ++run) cluster.run(shuffle_job(2'000'000), {"--overwrite"});
  CHECK(pool("shoal_block_sent_bytes_total") == 0);
  CHECK(pool("shoal_block_spilled_bytes_total") == 0);
  CHECK(pool("shoal_segments_recycled_total") > 0);
}

TEST_CASE("a lease gets its first blocks unasked, and those that it leaves unread reach no later lease") {
  Cluster cluster(1);
  const auto gathering = [](const std::string& command) {
    return stage("numbers", {R"(operator = "range")", "options = { count = 3 }"}) +
           stage("gathered", {R"(input = { from = "numbers", exchange = "gather" })", command});
  };
  CHECK(cluster.start_run(gathering(R"(command = ["no-such-program"])"))->wait().status != 0);
  CHECK(cluster.run(gathering(shell("tac"))) == "2\n1\n0\n");
  CHECK(cluster.worker_metrics("w0").sum("shoal_messages_encoded_total", R"(kind="read")") == 2);
}

TEST_CASE("a worker drops the blocks that `run` has printed, while the job goes on") {
  Cluster cluster(1);
  const auto run = cluster.start_run(
      stage("print", {"tasks = 2", shell("if [ $SHOAL_TASK = 0 ]; then seq 3000000; else touch waiting.0; " +
                                         await_file("go") + "; fi")}));
  await_marks("waiting", 1);
  until("the pool shrinks",
        [&] { return cluster.worker_metrics("w0").sum("shoal_pool_bytes", "used") < 8e6; });
  write_text("go", "");
  CHECK(lines_of(run->wait().out).size() == 3'000'000);
}

TEST_CASE("a lease, a report and a stage's resources are each encoded once, in recycled arenas") {
  Cluster cluster;
  cluster.run(
      stage("short", {R"(command = ["sleep", "0.006"])", "tasks = 200", "resources = { cpu = 0.5 }"}));
  const auto scheduler = cluster.scheduler_metrics();
  const auto built = [&](std::string_view kind) {
    const auto label = "kind=\"" + std::string(kind) + '"';
    return scheduler.sum("shoal_messages_encoded_total", label) +
           over_workers(cluster, "shoal_messages_encoded_total", label);
  };

  const auto leases = scheduler.sum("shoal_leases_total");
  REQUIRE(leases >= 200);
  CHECK(built("lease") == leases);
  // The stage's message is the only one that holds its resources.
  CHECK(built("stage") == 1);
  // Executors build them. The worker forwards them, and the scheduler stores them, as they are.
  CHECK(over_workers(cluster, "shoal_executor_reports_encoded_total") ==
        scheduler.sum("shoal_reports_total"));
  CHECK(built("report") == 0);

  CHECK(scheduler.sum("shoal_arenas_allocated_total") < leases / 4);
  CHECK(scheduler.sum("shoal_arenas_recycled_total") > leases);
  CHECK(over_workers(cluster, "shoal_arenas_recycled_total") > leases);
  CHECK(over_workers(cluster, "shoal_executor_arenas_allocated_total") < leases / 4);
}

}  // namespace shoal::test
