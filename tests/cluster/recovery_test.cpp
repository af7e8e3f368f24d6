#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

constexpr std::string_view quick_timeout = "worker_timeout = \"3s\"\n";

TEST_CASE("submitted jobs and finished ones survive a killed scheduler") {
  Cluster cluster(1);
  const auto finished = cluster.submit(stage("past", {shell("echo said >&2; echo printed")}));
  cluster.output_of({"wait", finished});
  const auto waiting = cluster.submit(stage("future", {shell("echo kept"), R"(labels = { disk = "ssd" })"}));
  cluster.scheduler().kill_with_descendants();
  CHECK(cluster.shoal({"jobs"}).status == 3);

  cluster.start_scheduler();
  CHECK(cluster.output_of({"output", finished}) == "printed\n");
  CHECK(cluster.output_of({"logs", finished}) == "said\n");
  cluster.add_worker({"--label", "disk=ssd"});
  CHECK(cluster.output_of({"output", waiting}) == "kept\n");
  CHECK(std::stoull(cluster.submit(stage("new", {shell("true")}))) > std::stoull(waiting));
}

TEST_CASE("a scheduler refuses to start without its jobs' queues and profiles, and keeps the jobs") {
  Cluster cluster(0, "[queue.default]\n[queue.night]\n[profile.small]\ncpu = 0.5\n");
  const auto queued = cluster.submit("queue = \"night\"\n" + stage("a", {shell("echo a")}));
  const auto profiled = cluster.submit(stage("b", {shell("echo b"), R"(profile = "small")"}));
  cluster.scheduler().kill_with_descendants();

  const auto refused = cluster.shoal(
      {"scheduler", "--dir", cluster.aside("state"), "--listen", cluster.scheduler_port().address()});
  CHECK(refused.status == 2);
  CHECK_MENTIONS(refused.err, "job " + queued + ": there is no queue \"night\"");
  CHECK_MENTIONS(refused.err, "job " + profiled + ": there is no profile \"small\"");

  cluster.start_scheduler();
  cluster.add_worker();
  CHECK(cluster.output_of({"output", queued}) == "a\n");
  CHECK(cluster.output_of({"output", profiled}) == "b\n");
}

TEST_CASE("a restarted scheduler adopts running tasks, and repeats none") {
  Cluster cluster;
  const auto id = cluster.submit(stage(
      "once",
      {"tasks = 6", shell("echo $SHOAL_TASK >> ran; if ((SHOAL_TASK >= 2)); then touch gated.$SHOAL_TASK; " +
                          await_file("go") + "; fi; echo $SHOAL_TASK")}));
  await_marks("gated", 2);
  cluster.scheduler().kill_with_descendants();
  cluster.start_scheduler();
  write_text("go", "");
  CHECK(cluster.output_of({"output", id}) == join_lines(numbers_below(6)));
  CHECK(sorted_lines_of(read_text("ran")) == numbers_below(6));
}

TEST_CASE("a restarted scheduler ends the jobs whose client is gone, and takes new ones") {
  Cluster cluster(1, "worker_timeout = \"2s\"\n");
  const auto run = cluster.start_run(stage("attached", {shell(hold("held"))}));
  await_marks("held", 1);
  cluster.scheduler().kill_with_descendants();
  run->kill_with_descendants();
  cluster.start_scheduler();
  CHECK(cluster.run(stage("new", {shell("echo fine"), "rerun = false"})) == "fine\n");
  CHECK(live_holders("held") == 0);
}

TEST_CASE("run goes on after the scheduler restarts, and nothing is printed or run twice") {
  Cluster cluster(2);
  const auto gate = "if ((SHOAL_TASK >= 3)); then touch gated.$SHOAL_TASK; " + await_file("go") + "; fi; ";
  const auto run = cluster.start_run(
      stage("once", {"tasks = 8", shell("echo $SHOAL_TASK >> ran; " + gate + "echo $SHOAL_TASK")}));
  await_marks("gated", 2);
  until("the first results are printed", [&] { return run->out() == "0\n1\n2\n"; });
  cluster.scheduler().kill_with_descendants();
  cluster.start_scheduler();
  write_text("go", "");
  const auto outcome = run->wait();
  CHECK(outcome.status == 0);
  CHECK(outcome.out == join_lines(numbers_below(8)));
  CHECK(sorted_lines_of(read_text("ran")) == numbers_below(8));
}

TEST_CASE("what was printed in full is not printed or run again, though its worker has gone too") {
  Cluster cluster(0, quick_timeout);
  cluster.add_worker({"--label", "side=first"});
  cluster.add_worker({"--label", "side=second"});
  const auto job = stage("early", {shell("echo hello"), "rerun = false", R"(labels = { side = "first" })"}) +
                   stage("late", {shell(await_file("go")), R"(output = { file = "out" })",
                                  R"(labels = { side = "second" })"});
  std::unique_ptr<Process> follower;
  SUBCASE("attached") { follower = cluster.start_run(job); }
  SUBCASE("submitted") { follower = cluster.start({"output", cluster.submit(job)}); }
  until("it has printed", [&] { return follower->out() == "hello\n"; });
  cluster.output_of({"drain", "w0"});
  cluster.worker("w0").kill_with_descendants();
  cluster.scheduler().kill_with_descendants();
  cluster.start_scheduler();
  write_text("go", "");
  cluster.output_of({"wait", "1"});
  const auto outcome = follower->wait();
  CHECK((outcome.status == 0 ? outcome.out : cluster.output_of({"output", "1"})) == "hello\n");
}

TEST_CASE("a large output is printed whole though the scheduler restarts in the middle of it") {
  Cluster cluster(2);
  std::array<int, 2> pipe{};
  REQUIRE(::pipe2(pipe.data(), O_CLOEXEC) == 0);
  const Fd reading(pipe[0]);
  Fd writing(pipe[1]);
  const auto run = cluster.start_run(
      stage("numbers", {R"(operator = "range")", "options = { count = 5000000 }", "tasks = 2"}), {},
      {.out_fd = writing.get()});
  writing.reset();
  // The client is held up by the full pipe, with more on its way.
  std::string printed(1, '\0');
  REQUIRE(::read(reading.get(), printed.data(), 1) == 1);
  cluster.scheduler().kill_with_descendants();
  cluster.start_scheduler();
  printed += read_all(reading.get(), "the output", 64 << 20);
  CHECK(run->wait().status == 0);
  CHECK((printed == join_lines(numbers_below(5'000'000))));
}

TEST_CASE("a killed worker's blocks are computed again, and only those") {
  Cluster cluster(2, quick_timeout);
  // The producers wait for each other, so there is one on each worker.
  const auto id = cluster.submit(
      stage("source", {"tasks = 2", shell("echo $SHOAL_WORKER >> ran; touch made.$SHOAL_TASK; " +
                                          await_file("made.$((1 - SHOAL_TASK))") +
                                          "; seq $((SHOAL_TASK * 1000)) $((SHOAL_TASK * 1000 + 999))")}) +
      stage("gate", {R"(after = ["source"])", shell("touch gate.0; " + await_file("go"))}) +
      stage("sink",
            {R"(input = { from = "source", exchange = "gather" })", R"(after = ["gate"])", shell("cat")}));
  await_marks("gate", 1);
  cluster.worker("w0").kill_with_descendants();
  write_text("go", "");
  CHECK(cluster.output_of({"output", id}) == join_lines(numbers_below(2000)));
  CHECK(sorted_lines_of(read_text("ran")) == Lines{"w0", "w1", "w1"});
  CHECK(cluster.node_state("w0") == "lost");
}

TEST_CASE("losing a task that must not run again fails its job") {
  Cluster cluster(1, quick_timeout);
  const auto id = cluster.submit(stage("payment", {shell(hold("held")), "rerun = false"}));
  await_marks("held", 1);
  cluster.worker("w0").kill_with_descendants();
  const auto outcome = cluster.shoal({"wait", id});
  CHECK(outcome.status == 1);
  CHECK_MENTIONS(outcome.err, "payment");
}

TEST_CASE("daemons that are told to stop exit cleanly, and another worker takes over") {
  Cluster cluster(0, quick_timeout);
  cluster.add_worker({"--drain-time", "100ms"});
  const auto id = cluster.submit(
      stage("moved", {shell("[ $SHOAL_WORKER = w1 ] || { " + hold("held") + "; }; echo moved")}));
  await_marks("held", 1);
  cluster.worker("w0").signal(SIGTERM);
  CHECK(cluster.worker("w0").wait().status == 0);
  CHECK(live_holders("held") == 0);

  cluster.add_worker();
  CHECK(cluster.output_of({"output", id}) == "moved\n");
  cluster.scheduler().signal(SIGTERM);
  CHECK(cluster.scheduler().wait().status == 0);
}

}  // namespace
}  // namespace shoal::test
