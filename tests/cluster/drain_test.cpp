#include <csignal>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

/// Four tasks leave about 30 MB in blocks, which are read only once the file `go` exists.
std::string job_with_waiting_blocks() {
  return stage("source",
               {"tasks = 4", shell("echo $SHOAL_TASK >> ran; seq ${SHOAL_TASK}000000 ${SHOAL_TASK}999999")}) +
         stage("gate", {R"(after = ["source"])", R"(labels = { gate = "yes" })", shell(await_file("go"))}) +
         stage("sink", {R"(input = { from = "source", exchange = "hash" })", R"(after = ["gate"])",
                        "tasks = 3", shell(R"(awk '{ sum += $1 } END { printf "%.0f\n", sum }')")});
}

void check_finished_once(Cluster& cluster, const std::string& id) {
  write_text("go", "");
  std::uint64_t sum = 0;
  for (const auto& line : lines_of(cluster.output_of({"output", id}))) sum += std::stoull(line);
  CHECK(sum == 3'999'999ULL * 4'000'000 / 2);
  CHECK(sorted_lines_of(read_text("ran")) == numbers_below(4));
}

TEST_CASE("a drained worker's blocks move to another, so that nothing runs twice") {
  Cluster cluster(1);
  const auto id = cluster.submit(job_with_waiting_blocks());
  until("only the gate is left", [&] { return contains(cluster.output_of({"explain", id}), "gate=yes"); });

  SUBCASE("by command, to a worker that must spill them, and across a restart of the scheduler") {
    const auto drain = cluster.start({"drain", "w0"});
    until("it drains", [&] { return cluster.node_state("w0") == "draining"; });
    cluster.add_worker({"--label", "gate=yes", "--resource", "memory=32MiB"});
    CHECK(drain->wait().status == 0);
    CHECK(cluster.node_state("w0") == "drained");
    cluster.scheduler().kill_with_descendants();
    cluster.start_scheduler();
    until("it is drained again", [&] { return cluster.node_state("w0") == "drained"; });
    cluster.worker("w0").kill_with_descendants();
  }
  SUBCASE("on SIGTERM") {
    cluster.add_worker({"--label", "gate=yes"});
    until("the gate is on the new worker", [&] { return cluster.running_tasks(id) == 1; });
    cluster.worker("w0").signal(SIGTERM);
    CHECK(cluster.worker("w0").wait().status == 0);
  }
  check_finished_once(cluster, id);
}

TEST_CASE("a draining worker finishes its task and takes no other until it is undrained") {
  Cluster cluster(1);
  const auto first = cluster.submit(stage("first", {shell("touch started.0; " + await_file("go"))}));
  await_marks("started", 1);
  const auto drain = cluster.start({"drain", "w0"});
  until("it drains", [&] { return cluster.node_state("w0") == "draining"; });
  const auto second = cluster.submit(stage("second", {shell("echo later")}));
  write_text("go", "");
  CHECK(drain->wait().status == 0);
  CHECK(cluster.job_state(first) == "succeeded");
  CHECK_MENTIONS(cluster.output_of({"explain", second}), "draining");

  cluster.output_of({"undrain", "w0"});
  CHECK(cluster.output_of({"output", second}) == "later\n");
  CHECK_MENTIONS(cluster.shoal({"drain", "w9"}).err, "there is no worker \"w9\"");
}

TEST_CASE("a worker on which everything fails is set aside, but not one that only shares a bad job") {
  Cluster cluster;
  CHECK(cluster.try_run(stage("bad", {"tasks = 20", "retries = 3", shell("false")})).status == 1);
  CHECK(cluster.node_state("w0") == "up");
  CHECK(cluster.node_state("w1") == "up");

  cluster.run(stage(
      "picky", {"tasks = 40", "retries = 1000", "time_limit = \"1m\"", shell("[ $SHOAL_WORKER = w1 ]")}));
  until("it is set aside", [&] { return cluster.node_state("w0") == "drained"; });
  CHECK_MENTIONS(cluster.scheduler().err(), "\"w0\" is set aside");
  cluster.output_of({"undrain", "w0"});
  CHECK(cluster.node_state("w0") == "up");
}

}  // namespace
}  // namespace shoal::test
