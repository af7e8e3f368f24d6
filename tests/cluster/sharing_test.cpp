#include <nlohmann/json.hpp>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

constexpr std::string_view two_queues = "[queue.a]\nguarantee = \"75%\"\n[queue.b]\nguarantee = \"25%\"\n";

/// Twenty tasks that never end.
std::string holders(const std::string& prefix, const std::string& needs = "") {
  return stage(prefix, {"tasks = 20", shell(hold(prefix)), needs});
}

/// Waits for that many of a job's `holders`, and checks that the scheduler has placed no more.
void check_holding(const Cluster& cluster, const std::string& id, const std::string& prefix,
                   std::size_t count) {
  until(std::to_string(count) + " tasks of " + prefix + " run",
        [&] { return live_holders(prefix) == count; });
  CHECK(cluster.running_tasks(id) == count);
}

nlohmann::json queue_named(const Cluster& cluster, const std::string& name) {
  for (const auto& queue : cluster.report({"queues"})) {
    if (queue.at("name") == name) return queue;
  }
  return {};
}

TEST_CASE("jobs get equal shares of their dominant resources") {
  Cluster cluster(0);
  const auto a = cluster.submit(holders("a", R"(resources = { cpu = 1, memory = "4GiB" })"));
  const auto b = cluster.submit(holders("b", R"(resources = { cpu = 3, memory = "1GiB" })"));
  cluster.add_worker({"--resource", "cpu=9", "--resource", "memory=18GiB"});
  check_holding(cluster, a, "a", 3);
  check_holding(cluster, b, "b", 2);
}

TEST_CASE("short tasks settle at their queues' shares without preemption") {
  Cluster cluster(0, "preempt_after = \"1h\"\n" + std::string(two_queues));
  cluster.add_worker({"--resource", "cpu=4"});
  const auto stream = stage("short", {"tasks = 10000000", R"(command = ["sleep", "0.002"])"});
  cluster.submit("queue = \"b\"\n" + stream);
  until("b borrows all", [&] { return queue_named(cluster, "b").at("running") == 4; });

  const auto id = cluster.submit("queue = \"a\"\n" + stream);
  until("they share 3 to 1", [&] {
    const auto queues = cluster.report({"queues"});
    return queues.at(0).at("running") == 3 && queues.at(1).at("running") == 1;
  });
  cluster.output_of({"cancel", id});
  until("b borrows all again", [&] { return queue_named(cluster, "b").at("running") == 4; });
}

TEST_CASE("lent capacity is taken back by preemption, and the preempted tasks run again") {
  Cluster cluster(0, "preempt_after = \"100ms\"\n" + std::string(two_queues));
  cluster.add_worker({"--resource", "cpu=4"});
  const auto borrower = cluster.submit("queue = \"b\"\n" + holders("b"));
  check_holding(cluster, borrower, "b", 4);

  const auto owner = cluster.submit("queue = \"a\"\n" + holders("a"));
  check_holding(cluster, owner, "a", 3);
  check_holding(cluster, borrower, "b", 1);
  CHECK(cluster.job_state(borrower) == "running");
  CHECK(cluster.scheduler_metrics().sum("shoal_preemptions_total") == 3);

  cluster.output_of({"cancel", owner});
  check_holding(cluster, borrower, "b", 4);
}

TEST_CASE("a higher priority goes first") {
  Cluster cluster(0);
  const auto low = cluster.submit(stage("low", {shell("echo low >> order")}));
  cluster.submit("priority = 5\n" + stage("high", {shell("echo high >> order")}));
  cluster.add_worker();
  cluster.output_of({"wait", low});
  CHECK(read_text("order") == "high\nlow\n");
}

TEST_CASE("a profile sets a task's size, and labels its workers") {
  Cluster cluster(0, "[profile.wide]\ncpu = 3\n");
  cluster.add_worker({"--resource", "cpu=8"});
  const auto chosen = cluster.add_worker({"--resource", "cpu=7", "--label", "disk=ssd"});
  const auto id = cluster.submit(stage("p", {"tasks = 9", shell("echo $SHOAL_WORKER >> where; " + hold("p")),
                                             R"(profile = "wide")", R"(labels = { disk = "ssd" })"}));
  check_holding(cluster, id, "p", 2);
  CHECK(lines_of(read_text("where")) == Lines(2, chosen));

  const auto outcome = cluster.try_run(stage("p", {shell("true"), R"(profile = "wdie")"}));
  CHECK(outcome.status == 2);
  CHECK_MENTIONS(outcome.err, R"(did you mean "wide"?)");
}

TEST_CASE("an embedded job takes profiles, labels and resources from its flags, and ignores queues") {
  Site site;
  write_text("cluster.toml", "[profile.licensed]\nlicence = 1\n" + std::string(two_queues));
  const auto job = "queue = \"elsewhere\"\n" +
                   stage("p", {shell("echo ran"), R"(profile = "licensed")", R"(labels = { disk = "ssd" })"});
  CHECK(site.run(job, {"--config", "cluster.toml", "--resource", "licence=1", "--label", "disk=ssd"}) ==
        "ran\n");

  const auto outcome = site.try_run(job, {"--config", "cluster.toml", "--label", "disk=ssd"});
  CHECK(outcome.status == 2);
  CHECK_MENTIONS(outcome.err, "licence");
}

TEST_CASE("fractions of a core add up to it again") {
  const auto slices = [](const std::string& name, const std::string& cpu) {
    return stage(name, {R"(operator = "range")", "tasks = 2000", "resources = { cpu = " + cpu + " }"});
  };
  CHECK(Site().run(slices("a", "0.1") + slices("b", "0.2") + slices("c", "0.7") +
                       stage("whole", {shell("echo whole"), R"(after = ["a", "b", "c"])"}),
                   {"--resource", "cpu=1"}) == "whole\n");
}

TEST_CASE("GPUs are handed out by index, and waiting for one blocks nobody else") {
  Cluster cluster(0);
  cluster.add_worker({"--resource", "cpu=4", "--resource", "gpu=2"});
  const auto id = cluster.submit("priority = 9\n" +
                                 stage("g", {"tasks = 5", "resources = { gpu = 1 }",
                                             shell("echo $CUDA_VISIBLE_DEVICES >> devices; " + hold("g"))}));
  check_holding(cluster, id, "g", 2);
  CHECK(sorted_lines_of(read_text("devices")) == Lines{"0", "1"});
  CHECK(cluster.run(stage("plain", {shell(R"(echo "<${CUDA_VISIBLE_DEVICES-unset}>")")})) == "<>\n");
  CHECK_MENTIONS(cluster.output_of({"explain", id}), "gpu is short");
  CHECK_MENTIONS(cluster.report({"explain", id}).at("explanation"), "gpu is short");
}

TEST_CASE("run says once why no worker can hold its job, and goes on when one joins") {
  Cluster cluster(1);
  const auto run = cluster.start_run(stage("large", {shell("echo ran"), "resources = { cpu = 6 }"}));
  until("it says why", [&] { return contains(run->err(), "cpu"); });
  cluster.add_worker({"--resource", "cpu=6"});
  const auto outcome = run->wait();
  CHECK(outcome.out == "ran\n");
  CHECK(lines_of(outcome.err).size() == 1);
}

TEST_CASE("queues draws the tree, and a job must name one of its leaves") {
  Cluster cluster(0, std::string(two_queues) + "[queue.\"a.x\"]\nguarantee = \"50%\"\n[queue.\"a.y\"]\n");
  cluster.add_worker({"--resource", "cpu=16"});
  const auto id = cluster.submit("queue = \"b\"\n" + holders("b", "resources = { cpu = 5 }"));
  check_holding(cluster, id, "b", 3);

  const auto queue = queue_named(cluster, "b");
  CHECK(queue.at("used").at("cpu") == 15);
  CHECK(queue.at("guarantee").at("cpu") == 4);
  CHECK(queue.at("headroom").at("cpu") == 1);
  CHECK(queue.at("waiting") == 17);
  const auto drawing = cluster.output_of({"queues"});
  for (const char* part : {"\na ", "\n├─ a.x ", "\n└─ a.y ", "cpu 15"}) CHECK_MENTIONS(drawing, part);

  for (const std::string name : {"a", "c"}) {
    CHECK(cluster.try_run("queue = \"" + name + "\"\n" + stage("lost", {shell("true")})).status == 2);
  }
  CHECK(cluster.output_of({"each", "--queue", "a.y", "echo"}, {.input = "item\n"}) == "item\n");
}

TEST_CASE("a task that is larger than its queue's maximum says so") {
  Cluster cluster(0, "[queue.default]\nmax = \"25%\"\n");
  cluster.add_worker({"--resource", "cpu=4"});
  const auto job = stage("wide", {shell("true"), "resources = { cpu = 2 }"});
  CHECK_MENTIONS(cluster.output_of({"status", cluster.submit(job)}),
                 "the maximum of queue \"default\" is cpu 1");
  const auto run = cluster.start_run(job);
  until("run says why it waits", [&] { return contains(run->err(), "the maximum of queue"); });
}

TEST_CASE("reload takes a valid configuration live, and refuses an invalid one by its line") {
  Cluster cluster(0, "[queue.default]\nmax = \"25%\"\n");
  cluster.add_worker({"--resource", "cpu=4"});
  const auto id = cluster.submit(holders("q"));
  check_holding(cluster, id, "q", 1);
  CHECK_MENTIONS(cluster.output_of({"explain", id}), "maximum");

  write_text(cluster.config_path(), "[queue.default]\nmax = \"100%\"\nwieght = 2\n");
  const auto refused = cluster.shoal({"reload"});
  CHECK(refused.status == 2);
  CHECK_MENTIONS(refused.err, "cluster.toml:3");
  CHECK(cluster.running_tasks(id) == 1);

  write_text(cluster.config_path(), "[queue.default]\nmax = \"75%\"\n");
  cluster.output_of({"reload"});
  check_holding(cluster, id, "q", 3);
}

}  // namespace
}  // namespace shoal::test
