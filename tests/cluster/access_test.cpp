#include "wire/access.hpp"

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

TEST_CASE("access files are for their owner alone") {
  const Cluster cluster(0);
  for (const char* name : {"state/admin.access", "state/worker.access"}) {
    CHECK(std::filesystem::status(cluster.aside(name)).permissions() == std::filesystem::perms{0600});
  }
}

TEST_CASE("strangers are refused, and the cluster goes on") {
  Cluster cluster(1);
  const auto job = cluster.job_file(stage("hit", {shell("touch hit")}));
  const auto foreign = cluster.aside("foreign.access");
  wire::save_access({wire::parse_address(cluster.scheduler_port().address()),
                     wire::Authority::make().issue({wire::Role::admin, "admin"})},
                    foreign);

  const auto outcome = cluster.shoal({"run", job, "--access", foreign});
  CHECK(outcome.status == 3);
  CHECK_MENTIONS(outcome.err, "another cluster");
  CHECK(cluster.shoal({"run", job, "--access", cluster.aside("state/worker.access")}).status == 3);
  CHECK_FALSE(contains(cluster.scheduler_port().exchange("GET / HTTP/1.0\r\n\r\n"), "HTTP"));

  CHECK(cluster.run(stage("fine", {shell("echo fine")})) == "fine\n");
  CHECK(entries_of(".").empty());
}

TEST_CASE("a second scheduler cannot take a folder that is in use") {
  Cluster cluster(0);
  const Port other;
  const auto outcome =
      cluster.shoal({"scheduler", "--dir", cluster.aside("state"), "--listen", other.address()});
  CHECK(outcome.status == 2);
  CHECK_MENTIONS(outcome.err, cluster.aside("state"));
  CHECK(cluster.shoal({"nodes"}).status == 0);
}

TEST_CASE("blocks cross between workers") {
  Cluster cluster(0);
  cluster.add_worker({"--label", "side=near"});
  cluster.add_worker({"--label", "side=far"});
  const auto out = cluster.run(stage("source", {R"(operator = "range")", "options = { count = 500000 }",
                                                R"(labels = { side = "near" })"}) +
                               stage("sink", {R"(input = "source")", shell("echo $SHOAL_WORKER $(wc -l)"),
                                              R"(labels = { side = "far" })"}));
  CHECK(out == "w1 500000\n");
}

}  // namespace
}  // namespace shoal::test
