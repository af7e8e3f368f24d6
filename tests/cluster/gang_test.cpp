#include <csignal>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

std::string gang_of(int ranks, std::string_view line, const std::string& further = "") {
  return stage("team", {"gang = true", "tasks = " + std::to_string(ranks), shell(line), further});
}

/// The first attempt never ends, and later ones print their rank and attempt.
const std::string first_attempt_holds =
    "((SHOAL_ATTEMPT)) || { " + hold("held") + "; }; echo $RANK $SHOAL_ATTEMPT";

TEST_CASE("a gang's commands learn their ranks, and meet at MASTER_ADDR and MASTER_PORT") {
  const auto site = either_site();
  write_text("meet.py", R"(
import os, socket, time
env = os.environ
address = env["MASTER_ADDR"], int(env["MASTER_PORT"])
if env["RANK"] == "0":
    server = socket.socket()
    server.bind(address)
    server.listen()
    print("heard", server.accept()[0].makefile().read())
else:
    while (caller := socket.socket()).connect_ex(address):
        time.sleep(0.01)
    caller.sendall(env["RANK"].encode())
print(*(env[name] for name in "RANK SHOAL_RANK WORLD_SIZE SHOAL_SIZE LOCAL_RANK LOCAL_WORLD_SIZE".split()))
)");
  CHECK(site->run(gang_of(2, "python3 meet.py", R"(env = { RANK = "9" })")) ==
        (site->embedded() ? "heard 1\n0 0 2 2 0 2\n1 1 2 2 1 2\n" : "heard 1\n0 0 2 2 0 1\n1 1 2 2 0 1\n"));
}

TEST_CASE("gangs that run side by side have different ports, which no outgoing connection can take") {
  Site site;
  std::string job;
  for (const auto* name : {"a", "b"}) {
    job += stage(name, {"gang = true", shell("touch port.$MASTER_PORT; until [ $(ls | wc -l) = 2 ]; do sleep "
                                             "0.01; done; echo $MASTER_PORT")});
  }
  const auto ports = lines_of(site.run(job));
  REQUIRE(ports.size() == 2);
  for (const auto& port : ports) CHECK(std::stoi(port) < 32768);
}

TEST_CASE("a gang whose shares of GPUs add up but fit on no devices is refused, and does not hang") {
  Site site;
  const auto on_two_gpus = [&](const std::string& share) {
    return site.try_run(
        gang_of(3, "echo $CUDA_VISIBLE_DEVICES", "resources = { cpu = 0.5, gpu = " + share + " }"),
        {"--resource", "gpu=2"});
  };
  CHECK(on_two_gpus("0.6").status == 2);
  CHECK(on_two_gpus("0.4").out == "0\n0\n1\n");
}

TEST_CASE("a gang waits until all of its tasks fit, and says so") {
  Cluster cluster(2);
  const auto id = cluster.submit(gang_of(3, "touch began.$RANK; echo $RANK"));
  CHECK_MENTIONS(cluster.output_of({"explain", id}), "a gang of 3 tasks");
  CHECK(cluster.running_tasks(id) == 0);
  CHECK(marks("began").empty());
  cluster.add_worker();
  CHECK(cluster.output_of({"output", id}) == "0\n1\n2\n");
}

TEST_CASE("an embedded gang that cannot fit is refused, whenever its size becomes known") {
  Site site;
  auto refused = site.try_run(stage("first", {shell("touch ran")}) + gang_of(3, "cat", R"(input = "first")"));
  CHECK(refused.status == 2);
  CHECK_MENTIONS(refused.err, "a gang of 3 tasks");
  CHECK(entries_of(".").empty());

  for (const auto* name : {"a.txt", "b.txt", "c.txt"}) write_text(name, "x\n");
  refused = site.try_run(
      stage("team", {"gang = true", shell("cat"), R"(input = { files = "*.txt", split = "file" })"}));
  CHECK(refused.status == 2);
  CHECK_MENTIONS(refused.err, "a gang of 3 tasks");
}

TEST_CASE("a gang behind an exchange gets as many ranks as fit") {
  Cluster cluster(0);
  cluster.add_worker({"--resource", "cpu=5"});
  CHECK(cluster.run(stage("keys", {shell("seq 100")}) +
                    stage("team", {"gang = true", shell("echo $WORLD_SIZE"), "resources = { cpu = 2 }",
                                   R"(input = { from = "keys", exchange = "hash" })"})) == "2\n2\n");
}

TEST_CASE("one failed rank ends its gang, which prints nothing and names that rank") {
  const auto site = either_site();
  const auto failed =
      site->try_run(gang_of(3,
                            "case $RANK in 0) echo early; touch done;; 1) " + hold("held") + ";; 2) " +
                                await_file("held.1 -a -e done") + "; exit 9;; esac",
                            "resources = { cpu = 0.5 }"));
  CHECK(failed.status == 1);
  CHECK(failed.out.empty());
  CHECK_MENTIONS(failed.err, "failed in rank 2");
  CHECK(live_holders("held") == 0);
}

TEST_CASE("the rank that failed first is named, although its processes are slow to end") {
  const auto site = either_site();
  // Rank 1's helper tells rank 0 once its command has gone, and stays until rank 0 has gone too.
  write_text("helper",
             "trap 'touch gone; until [ -e echoed ]; do sleep 0.01; done; sleep 0.3; exit' TERM\n"
             "touch ready; while :; do sleep 0.01; done\n");
  const auto failed = site->try_run(gang_of(2, "if ((RANK)); then bash helper >/dev/null 2>&1 & " +
                                                   await_file("ready") + "; exit 9; fi; " +
                                                   await_file("gone") + "; sleep 0.2; touch echoed; exit 1"));
  CHECK_MENTIONS(failed.err, "failed in rank 1");
  CHECK_MENTIONS(failed.err, "status 9");
}

TEST_CASE("a command that notices a lost worker before the scheduler does uses no retry") {
  Cluster cluster(2, "worker_timeout = \"2s\"\n");
  const auto id = cluster.submit(
      gang_of(2, "((SHOAL_ATTEMPT)) || { touch began.$RANK; [ $SHOAL_WORKER = w0 ] || sleep 60; " +
                     await_file("cut") + "; exit 1; }; echo $RANK"));
  await_marks("began", 2);
  cluster.worker("w1").signal(SIGSTOP);
  write_text("cut", "");
  cluster.add_worker();
  CHECK(cluster.output_of({"output", id}) == "0\n1\n");
}

TEST_CASE("a gang's time limit and its cancellation end all ranks") {
  Cluster cluster(2);
  CHECK_MENTIONS(cluster.try_run(gang_of(2, hold("late"), "time_limit = '300ms'")).err, "time limit");
  CHECK(live_holders("late") == 0);
  const auto id = cluster.submit(gang_of(2, hold("held")));
  await_marks("held", 2);
  cluster.output_of({"cancel", id});
  CHECK(cluster.shoal({"wait", id}).status == 1);
  CHECK(live_holders("held") == 0);
}

TEST_CASE("a retry starts all ranks again, also those that had finished") {
  const auto site = either_site();
  const auto job = gang_of(2,
                           "echo $RANK $SHOAL_ATTEMPT; touch ran.$RANK.$SHOAL_ATTEMPT; " +
                               await_file("ran.0.$SHOAL_ATTEMPT") + "; ((RANK == 0 || SHOAL_ATTEMPT == 2))",
                           "retries = 2\noutput = { file = \"out.txt\" }");
  site->run(job);
  CHECK(read_text("out.txt") == "0 2\n1 2\n");
}

TEST_CASE("a gang that loses a worker starts again whole, without using a retry") {
  Cluster cluster(2);
  const auto id = cluster.submit(gang_of(2, first_attempt_holds));
  await_marks("held", 2);
  cluster.worker("w1").kill_with_descendants();
  until("the other rank stops", [] { return live_holders("held") == 0; });
  cluster.add_worker();
  CHECK(cluster.output_of({"output", id}) == "0 1\n1 1\n");
}

TEST_CASE("a preempted gang gives up all of its slots, and starts again whole") {
  Cluster cluster(2, "preempt_after = \"100ms\"\n[queue.a]\nguarantee = \"100%\"\n[queue.b]\n");
  const auto id = cluster.submit("queue = \"b\"\n" + gang_of(2, first_attempt_holds));
  await_marks("held", 2);
  CHECK(cluster.run("queue = \"a\"\n" + stage("owner", {shell("echo mine")})) == "mine\n");
  CHECK(cluster.output_of({"output", id}) == "0 1\n1 1\n");
  CHECK(live_holders("held") == 0);
}

TEST_CASE("a restarted scheduler adopts a running gang, or starts it again if a rank has gone") {
  Cluster cluster(2, "worker_timeout = \"2s\"\n");
  const auto id =
      cluster.submit(gang_of(2, "touch began.$RANK; " + await_file("go") + "; echo $RANK $SHOAL_ATTEMPT"));
  await_marks("began", 2);
  cluster.scheduler().kill_with_descendants();
  std::string expected = "0 0\n1 0\n";
  SUBCASE("all ranks go on") { cluster.start_scheduler(); }
  SUBCASE("one is lost meanwhile") {
    cluster.worker("w1").kill_with_descendants();
    cluster.start_scheduler();
    cluster.add_worker();
    expected = "0 1\n1 1\n";
  }
  write_text("go", "");
  CHECK(cluster.output_of({"output", id}) == expected);
}

TEST_CASE("ranks that were still looking for each other when the scheduler died start again") {
  Cluster cluster(2, "worker_timeout = \"60s\"\n");
  cluster.worker("w1").signal(SIGSTOP);
  const auto id = cluster.submit(gang_of(2, "echo $RANK"));
  until("rank 0 has its lease", [&] { return cluster.worker_metrics("w0").sum("shoal_worker_leases") == 1; });
  cluster.scheduler().kill_with_descendants();
  cluster.worker("w1").signal(SIGCONT);
  cluster.start_scheduler();
  CHECK(cluster.output_of({"output", id}) == "0\n1\n");
}

TEST_CASE("a finished gang whose blocks are lost in part is computed again whole") {
  Cluster cluster(2);
  const auto id =
      cluster.submit(gang_of(2, "echo $RANK $SHOAL_ATTEMPT") +
                     stage("reader", {shell("cat"), R"(input = { from = "team", exchange = "gather" })",
                                      R"(labels = { late = "yes" })"}));
  until("the gang has finished", [&] { return contains(cluster.output_of({"explain", id}), "\"reader\""); });
  cluster.worker("w1").kill_with_descendants();
  until("w1 is lost", [&] { return cluster.node_state("w1") == "lost"; });
  cluster.add_worker({"--label", "late=yes"});
  CHECK(cluster.output_of({"output", id}) == "0 1\n1 1\n");
}

}  // namespace
}  // namespace shoal::test
