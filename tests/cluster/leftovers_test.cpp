#include <csignal>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

/// An embedded run that has staged part of its output, and then never ends.
class InterruptedRun : public Site {
 public:
  InterruptedRun() {
    std::filesystem::create_directory(temporary);
    write_text("out.txt", "old\n");
    first = start_run(stage("done", {shell("seq 100000"), R"(output = { file = "out.txt" })"}) +
                          stage("endless", {shell(hold("held")), R"(output = { dir = "deep/out" })"}),
                      {"--overwrite"}, setup);
    await_marks("held", 1);
    until("both outputs are staged", [] { return entries_of(".").size() == 4; });
  }

  void run_another() { CHECK(start_run(stage("other", {shell("true")}), {}, setup)->wait().status == 0); }

  void check_all_is_cleared() const {
    CHECK(entries_of(".") == Words{"held.0", "out.txt"});
    CHECK(read_text("out.txt") == "old\n");
    CHECK(entries_of(temporary).empty());
  }

  std::string temporary = aside("tmp");
  Setup setup{.variables = {"TMPDIR=" + temporary}};
  std::unique_ptr<Process> first;
};

TEST_CASE_FIXTURE(InterruptedRun, "no file outlives an embedded run that is killed") {
  first->signal(SIGKILL);
  until("its processes end", [] { return live_processes() == 0; });
  check_all_is_cleared();
}

TEST_CASE_FIXTURE(InterruptedRun, "the next run removes what a crash has left, but nothing of a live run") {
  run_another();
  CHECK(entries_of(".").size() == 4);
  first->kill_with_descendants();
  until("its processes end", [] { return live_processes() == 0; });
  REQUIRE(entries_of(".").size() == 4);
  run_another();
  check_all_is_cleared();
}

TEST_CASE("no process outlives an executor that is killed, even in a session of its own") {
  const auto site = either_site();
  const auto line =
      "setsid sh -c '" + hold("held") + "' >/dev/null & " + await_file("held.0") + "; kill -KILL $PPID";
  CHECK(site->try_run(stage("unruly", {shell(line)})).status == 1);
  until("it ends", [] { return live_holders("held") == 0; });
}

TEST_CASE("a worker's scratch folder goes when it is killed, or else at its next start") {
  Cluster cluster(2);
  cluster.worker("w0").signal(SIGKILL);
  until("the folder goes", [&] { return entries_of(cluster.aside("w0")).empty(); });

  cluster.worker("w1").kill_with_descendants();
  const auto left = cluster.aside("w1/" + entries_of(cluster.aside("w1")).at(0));
  const auto again = cluster.start(
      {"worker", "--access", cluster.aside("state/worker.access"), "--dir", cluster.aside("w1")});
  until("it joins", [&] { return contains(again->err(), "joined"); });
  CHECK_FALSE(std::filesystem::exists(left));
}

}  // namespace
}  // namespace shoal::test
