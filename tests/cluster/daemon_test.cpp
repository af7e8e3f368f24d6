#include <nlohmann/json.hpp>

#include <csignal>
#include <ranges>

#include "base/processes.hpp"
#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

TEST_CASE("a daemon's log is one JSON object a line, whatever the names in it") {
  Cluster cluster(0);
  const auto worker = cluster.start(
      {"worker", "--json", "--access", cluster.aside("state/worker.access"), "--dir", cluster.aside("w")});
  until("it joins", [&] { return contains(worker->err(), "joined"); });
  const Port port;
  const auto scheduler =
      cluster.start({"scheduler", "--json", "--dir", cluster.aside("other"), "--listen", port.address()});
  until("it listens", [&] { return contains(scheduler->err(), "listening"); });
  cluster.output_of({"submit", cluster.job_file("name = 'a\"b\\c'\n" + stage("a", {shell("true")})),
                     "--access", cluster.aside("other/admin.access")});

  std::string messages;
  for (const auto& line : lines_of(worker->err() + scheduler->err())) {
    const auto event = nlohmann::json::parse(line);
    CHECK(event.at("level") == "info");
    CHECK(event.at("time").get<std::string>().ends_with('Z'));
    messages += event.at("message");
  }
  for (const char* clue : {"joined", "is submitted"}) CHECK_MENTIONS(messages, clue);
}

TEST_CASE("a daemon's fatal error is JSON too") {
  const auto outcome = Site().shoal({"worker", "--json", "--access", "absent", "--dir", "w"});
  CHECK(outcome.status == 2);
  CHECK(nlohmann::json::parse(lines_of(outcome.err).back()).at("level") == "error");
}

TEST_CASE("the scheduler's log has nothing of a task's standard error") {
  Cluster cluster(1);
  CHECK_MENTIONS(cluster.try_run(stage("a", {shell("echo private >&2; false")})).err, "private");
  CHECK_MENTIONS(cluster.scheduler().err(), "status 1");
  CHECK_FALSE(contains(cluster.scheduler().err(), "private"));
}

TEST_CASE("a worker with --idle-exit stays while it works, and leaves its blocks to another") {
  Cluster cluster(0);
  const auto id = cluster.submit(
      stage("early", {shell("echo x >> ran; sleep 3.5; echo kept"), R"(labels = { side = "near" })"}) +
      stage("late", {R"(input = "early")", shell("cat"), R"(labels = { side = "far" })"}));
  const auto worker = cluster.start({"worker", "--access", cluster.aside("state/worker.access"), "--dir",
                                     cluster.aside("w"), "--label", "side=near", "--idle-exit", "3s"});
  until("it drains", [&] { return contains(worker->err(), "draining"); });
  CHECK_FALSE(worker->has_exited());
  cluster.add_worker({"--label", "side=far"});
  CHECK(worker->wait().status == 0);
  CHECK(cluster.output_of({"output", id}) == "kept\n");
  CHECK(read_text("ran") == "x\n");
  until("it is forgotten, and not lost", [&] { return cluster.report({"nodes"}).size() == 1; });
}

TEST_CASE("a task runs elsewhere if all processes of its worker are told to stop at once") {
  Cluster cluster(1);
  const auto id =
      cluster.submit(stage("held", {shell("((SHOAL_ATTEMPT > 0)) || { " + hold("held") + "; }")}));
  await_marks("held", 1);
  cluster.add_worker();
  const auto processes = live_descendants(cluster.worker("w0").pid());
  // The command first, which is the harder order.
  for (const pid_t pid : processes | std::views::reverse) ::kill(pid, SIGTERM);
  cluster.worker("w0").signal(SIGTERM);
  CHECK(cluster.shoal({"wait", id}).status == 0);
}

TEST_CASE("a task that keeps stopping its own executor fails in the end") {
  const auto outcome = Site().try_run(stage("unruly", {shell("kill $PPID; sleep 300")}));
  CHECK(outcome.status == 1);
  CHECK_MENTIONS(outcome.err, "5 times");
}

TEST_CASE("the scheduler can keep worker.access apart from its keys") {
  Site site;
  const Port port;
  const auto scheduler = site.start(
      {"scheduler", "--dir", "state", "--listen", port.address(), "--worker-access", "for-workers"});
  until("it listens", [&] { return contains(scheduler->err(), "listening"); });
  CHECK_FALSE(std::filesystem::exists("state/worker.access"));
  const auto worker = site.start({"worker", "--access", "for-workers", "--dir", "w"});
  until("it joins", [&] { return contains(worker->err(), "joined"); });
}

}  // namespace
}  // namespace shoal::test
