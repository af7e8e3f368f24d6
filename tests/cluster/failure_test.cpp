#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    checked(::pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
    reader.reset(ends[0]);
    writer.reset(ends[1]);
  }

  [[nodiscard]] bool full() const {
    int unread = 0;
    checked(::ioctl(reader.get(), FIONREAD, &unread), "cannot look into a pipe");
    return unread > ::fcntl(reader.get(), F_GETPIPE_SZ) / 2;
  }

  Fd reader;
  Fd writer;
};

/// A stage that has written part of its output, and then never ends.
std::string unfinished_writer() {
  return stage("writer", {shell("seq 100000; " + hold("held")), R"(output = { dir = "out" })"});
}

/// The only trace of `unfinished_writer` must be its mark.
void check_nothing_is_left(const Site& site) {
  CHECK(entries_of(".") == Words{"held.0"});
  CHECK(live_holders("held") == 0);
  if (site.embedded()) CHECK(live_processes() == 0);
}

TEST_CASE("a failed task's message has its stage, its status and the end of its standard error") {
  const auto site = either_site();
  const auto outcome = site->try_run(stage("fragile", {shell("seq 1001 1100 >&2; exit 37")}));
  CHECK(outcome.status == 1);
  REQUIRE(contains(outcome.err, "error: "));
  const auto message = outcome.err.substr(outcome.err.find("error: "));
  for (const char* clue : {"fragile", "status 37", "1100"}) CHECK_MENTIONS(message, clue);
  CHECK(lines_of(message).size() <= 12);
}

TEST_CASE("a failure inside a pipeline, a signal and a missing program are each named") {
  const auto site = either_site();
  for (const auto& [command, clue] : {std::pair{shell("cat absent.txt | sort"), "absent.txt"},
                                      {shell("kill -KILL $$"), "signal 9"},
                                      {R"(command = ["no-such-program"])", "no-such-program"}}) {
    const auto outcome = site->try_run(stage("broken", {command}));
    CHECK(outcome.status == 1);
    CHECK_MENTIONS(outcome.err, clue);
  }
}

TEST_CASE("a failure stops the other tasks, and leaves nothing") {
  const auto site = either_site();
  CHECK(site->try_run(unfinished_writer() + stage("fragile", {shell(await_file("held.0") + "; false")}))
            .status == 1);
  check_nothing_is_left(*site);
}

TEST_CASE("a task is retried as often as stated, and only its last attempt prints") {
  const auto site = either_site();
  const auto flaky = shell("echo try$SHOAL_ATTEMPT; ((SHOAL_ATTEMPT >= 2))");
  const auto failed = site->try_run(stage("flaky", {flaky, "retries = 1"}));
  CHECK(failed.status == 1);
  CHECK(failed.out.empty());
  CHECK(site->run(stage("flaky", {flaky, "retries = 2", "tasks = 3"})) == "try2\ntry2\ntry2\n");
  site->run(stage("flaky", {flaky, "retries = 2", R"(output = { file = "out.txt" })"}));
  CHECK(read_text("out.txt") == "try2\n");
}

TEST_CASE("a task is stopped at its time limit") {
  const auto outcome =
      either_site()->try_run(stage("slow", {shell("exec sleep 300"), R"(time_limit = "100ms")"}));
  CHECK(outcome.status == 1);
  CHECK_MENTIONS(outcome.err, "time limit");
  CHECK_MENTIONS(outcome.err, "slow");
}

TEST_CASE("stated memory is enforced") {
  const auto site = either_site();
  // `dd` keeps its one block while nobody reads it.
  const auto outcome = site->try_run(stage("greedy", {shell("dd if=/dev/zero bs=200M count=1 | sleep 300"),
                                                      R"(resources = { memory = "100MiB" })"}));
  CHECK(outcome.status == 1);
  CHECK_MENTIONS(outcome.err, "memory");
  CHECK(site->run(stage("modest", {shell("echo fine"), R"(resources = { memory = "500MiB" })"})) == "fine\n");
}

TEST_CASE("the blocks that an executor has written do not count against the commands that it starts") {
  Site site;
  site.run(stage("blocks", {R"(operator = "range")", "options = { count = 8000000 }"}) +
               stage("small", {R"(command = ["true"])", "tasks = 600", R"(after = ["blocks"])",
                               R"(resources = { memory = "40MiB" })"}) +
               stage("read", {R"(input = "blocks")", R"(after = ["small"])", shell("wc -l")}),
           {"--resource", "cpu=1"});
}

TEST_CASE("what a task leaves running ends with it") {
  const auto site = either_site();
  site->run(stage("sloppy", {shell("setsid sleep 300 >/dev/null 2>&1 & echo $! > held.0")}));
  check_nothing_is_left(*site);
}

TEST_CASE("a signal cancels the job, and leaves nothing") {
  const auto site = either_site();
  for (const int number : {SIGINT, SIGTERM}) {
    std::filesystem::remove("held.0");
    const auto run = site->start_run(unfinished_writer());
    await_marks("held", 1);
    run->signal(number);
    const auto outcome = run->wait();
    CHECK(outcome.status == 1);
    CHECK_MENTIONS(outcome.err, "cancelled");
    check_nothing_is_left(*site);
  }
}

TEST_CASE("a stopped task gets SIGTERM, and a second signal does not wait for it") {
  const auto site = either_site();
  const auto run = site->start_run(
      stage("stubborn", {shell("trap 'touch warned.0' TERM; touch started.0; " + await_file("never"))}));
  await_marks("started", 1);
  run->signal(SIGINT);
  await_marks("warned", 1);
  until("it leaves", [&] {
    run->signal(SIGINT);
    return run->has_exited();
  });
  const auto outcome = run->wait();
  CHECK(outcome.status == 1);
  CHECK_FALSE(contains(outcome.err, "cancelled"));
}

TEST_CASE("a signal is heard while nobody reads the results or the logs") {
  const auto site = either_site();
  for (const bool logs : {false, true}) {
    std::filesystem::remove("held.0");
    const Pipe unread;
    Setup setup;
    (logs ? setup.err_fd : setup.out_fd) = unread.writer.get();
    const auto run = site->start_run(
        stage("loud", {shell(await_file("held.0") + (logs ? "; seq 200000 >&2" : "; seq 200000"))}) +
            unfinished_writer(),
        {}, setup);
    until("the pipe fills", [&] { return unread.full(); });
    run->signal(SIGINT);
    CHECK(run->wait().status == 1);
    check_nothing_is_left(*site);
  }
}

TEST_CASE("closing the results' pipe cancels the job quietly") {
  const auto site = either_site();
  Pipe pipe;
  pipe.reader.reset();
  const auto job = stage("loud", {shell(await_file("held.0") + "; echo x")}) + unfinished_writer();
  const auto outcome = site->start_run(job, {}, {.out_fd = pipe.writer.get()})->wait();
  CHECK(outcome.status == 1);
  CHECK_FALSE(contains(outcome.err, "error"));
  check_nothing_is_left(*site);
}

TEST_CASE("results that cannot be written are an error") {
  const Fd full(checked(::open("/dev/full", O_WRONLY | O_CLOEXEC), "cannot open /dev/full"));
  const auto site = either_site();
  const auto outcome = site->start_run(stage("say", {shell("echo x")}), {}, {.out_fd = full.get()})->wait();
  CHECK(outcome.status == 1);
  CHECK_MENTIONS(outcome.err, "No space left on device");
}

TEST_CASE("the tasks of a run that is killed are stopped") {
  const auto site = either_site();
  const auto run = site->start_run(stage("endless", {shell(hold("held"))}));
  await_marks("held", 1);
  run->signal(SIGKILL);
  CHECK(run->wait().status == 128 + SIGKILL);
  until("the task ends",
        [&] { return site->embedded() ? live_processes() == 0 : live_holders("held") == 0; });
}

TEST_CASE("cancel returns once the job's tasks and files are gone") {
  Cluster cluster;
  const auto id = cluster.submit(unfinished_writer());
  await_marks("held", 1);
  cluster.output_of({"cancel", id});
  check_nothing_is_left(cluster);
  CHECK(cluster.job_state(id) == "cancelled");
  const auto waited = cluster.shoal({"wait", id});
  CHECK(waited.status == 1);
  CHECK_MENTIONS(waited.err, "cancelled");
}

}  // namespace
}  // namespace shoal::test
