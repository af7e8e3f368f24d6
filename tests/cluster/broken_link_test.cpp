#include <csignal>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

TEST_CASE("a job whose client gave the scheduler up is named, and ends when the scheduler is back") {
  Cluster cluster(1, "worker_timeout = \"2s\"\n");
  const auto each =
      cluster.start({"each", "--", "bash", "-c", "touch started.0; " + await_file("go") + "; echo $0"},
                    {.input = "item\n"});
  await_marks("started", 1);
  cluster.scheduler().kill_with_descendants();
  until("it notices", [&] { return contains(each->err(), "waiting up to"); });
  each->signal(SIGINT);
  const auto outcome = each->wait();
  CHECK(outcome.status == 3);
  CHECK_MENTIONS(outcome.err, "shoal wait 1");

  cluster.start_scheduler();
  const auto ended = cluster.shoal({"wait", "1"});
  CHECK(ended.status == 1);
  CHECK_MENTIONS(ended.err, "cancelled");
}

}  // namespace
}  // namespace shoal::test
