#include <nlohmann/json.hpp>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

using nlohmann::json;

json stage_named(const json& status, const std::string& name) {
  for (const auto& entry : status.at("stages")) {
    if (entry.at("name") == name) return entry;
  }
  FAIL("no stage ", name, " in ", status.dump());
  return {};
}

TEST_CASE("a submitted job waits for a worker, and is then seen through every command") {
  Cluster cluster(0);
  const auto id = cluster.submit(
      "name = \"chatty\"\n" +
      stage("first", {"tasks = 2", shell("echo said-$SHOAL_TASK >&2; echo $SHOAL_TASK")}) +
      stage("second", {R"(input = { from = "first", exchange = "gather" })", shell("echo other >&2; tac")}));
  CHECK(cluster.job_state(id) == "queued");
  CHECK_MENTIONS(cluster.output_of({"status", id}), "waiting");
  CHECK(cluster.output_of({"logs", id}).empty());
  const auto early_output = cluster.start({"output", id});

  cluster.add_worker();
  CHECK(cluster.output_of({"wait", id}).empty());
  CHECK(early_output->wait().out == "1\n0\n");
  CHECK(cluster.output_of({"output", id}) == "1\n0\n");

  CHECK(sorted_lines_of(cluster.output_of({"logs", id})) == Lines{"other", "said-0", "said-1"});
  CHECK(cluster.output_of({"logs", id, "--stage", "second"}) == "other\n");
  CHECK(cluster.output_of({"logs", id, "--stage", "first", "--task", "1"}) == "said-1\n");
  CHECK_MENTIONS(cluster.shoal({"logs", id, "--stage", "secnod"}).err, R"(did you mean "second"?)");
  CHECK_MENTIONS(cluster.output_of({"explain", id}), "succeeded");

  const auto status = cluster.report({"status", id});
  CHECK(stage_named(status, "first").at("tasks") == 2);
  CHECK(stage_named(status, "first").at("done") == 2);
  CHECK_MENTIONS(cluster.output_of({"status", id}), "2/2");

  const auto jobs = cluster.report({"jobs"});
  REQUIRE(jobs.size() == 1);
  CHECK(jobs[0].at("id").dump() == id);
  for (const auto& [key, value] :
       {std::pair{"name", "chatty"}, {"user", "admin"}, {"queue", "default"}, {"state", "succeeded"}}) {
    CHECK(jobs[0].at(key) == value);
    CHECK(status.at(key) == value);
    CHECK_MENTIONS(cluster.output_of({"jobs"}), value);
  }
  CHECK_MENTIONS(cluster.shoal({"cancel", id}).err, "already succeeded");
}

TEST_CASE("wait, output and status tell of a failure as run does") {
  Cluster cluster(1);
  const auto id = cluster.submit(stage("fragile", {shell("echo jammed >&2; exit 3")}));
  for (const char* command : {"wait", "output"}) {
    const auto outcome = cluster.shoal({command, id});
    CHECK(outcome.status == 1);
    CHECK_MENTIONS(outcome.err, "jammed");
  }
  CHECK(cluster.job_state(id) == "failed");
  CHECK_MENTIONS(cluster.output_of({"status", id}), "jammed");
}

TEST_CASE("logs --follow prints as the job runs, and ends with it") {
  Cluster cluster(1);
  const auto id =
      cluster.submit(stage("talk", {shell("echo early >&2; " + await_file("go") + "; echo late >&2")}));
  const auto follower = cluster.start({"logs", id, "--follow"});
  until("the first line shows", [&] { return follower->out() == "early\n"; });
  CHECK(cluster.job_state(id) == "running");
  write_text("go", "");
  const auto outcome = follower->wait();
  CHECK(outcome.status == 0);
  CHECK(outcome.out == "early\nlate\n");
}

TEST_CASE("output and logs are whole when they take many pages") {
  Cluster cluster;
  const auto id =
      cluster.submit(stage("n", {R"(operator = "range")", "options = { count = 600000 }", "tasks = 3"}) +
                     stage("loud", {shell("seq 0 399999 >&2")}));
  CHECK((cluster.output_of({"output", id}) == join_lines(numbers_below(600'000))));
  CHECK((cluster.output_of({"logs", id}) == join_lines(numbers_below(400'000))));
}

TEST_CASE("an unknown job id exits with 2") {
  const Cluster cluster(0);
  for (const char* command : {"status", "wait", "logs", "output", "cancel", "explain"}) {
    const auto outcome = cluster.shoal({command, "4711"});
    CHECK(outcome.status == 2);
    CHECK_MENTIONS(outcome.err, "4711");
  }
}

TEST_CASE("nodes shows what each worker offers and uses") {
  Cluster cluster(0);
  cluster.add_worker({"--resource", "cpu=2.5", "--label", "note=\033[31mred"});
  cluster.submit(stage("busy", {shell(hold("held")), R"(resources = { cpu = 0.5, memory = "1GiB" })"}));
  await_marks("held", 1);

  const auto node = cluster.report({"nodes"}).at(0);
  CHECK(node.at("capacity").at("cpu") == 2.5);
  CHECK(node.at("used").at("memory") == 1 << 30);
  CHECK(node.at("labels").at("note") == "\033[31mred");
  const auto table = cluster.output_of({"nodes"});
  CHECK_MENTIONS(table, "cpu 0.5 of 2.5");
  CHECK_MENTIONS(table, "note=?[31mred");
}

TEST_CASE("--summary has the final status, of a failed job too") {
  const auto site = either_site();
  site->run(stage("write", {"tasks = 3", shell("echo x"), R"(output = { dir = "out" })"}),
            {"--summary", "summary.json"});
  const auto summary = json::parse(read_text("summary.json"));
  CHECK(summary.at("state") == "succeeded");
  CHECK(summary.at("sync_seconds").get<double>() > 0);
  CHECK(stage_named(summary, "write").at("done") == 3);

  CHECK(site->try_run(stage("fail", {shell("false")}), {"--summary", "summary.json"}).status == 1);
  CHECK(json::parse(read_text("summary.json")).at("state") == "failed");
}

}  // namespace
}  // namespace shoal::test
