#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

TEST_CASE("each names the job that outlives its link, so that its output can be had") {
  Cluster cluster(1);
  const auto each =
      cluster.start({"each", "--", "bash", "-c", "touch started.0; " + await_file("go") + "; echo $0"},
                    {.input = "item\n"});
  await_marks("started", 1);
  cluster.scheduler().kill_with_descendants();
  const auto outcome = each->wait();
  CHECK(outcome.status == 3);
  for (const char* clue : {"job 1 may still be running", "shoal wait 1", "shoal output 1", "shoal cancel 1"})
    CHECK_MENTIONS(outcome.err, clue);

  cluster.start_scheduler();
  write_text("go", "");
  CHECK(cluster.output_of({"output", "1"}) == "item\n");
}

}  // namespace
}  // namespace shoal::test
