#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <csignal>

#include "cluster/cluster.hpp"
#include "cluster/prometheus.hpp"

namespace shoal::test {
namespace {

/// Every query of every panel, as Grafana sends it with all values of its variables chosen.
Words panel_queries() {
  Words queries;
  for (const auto& file : std::filesystem::directory_iterator(SHOAL_SOURCE_DIR "/dashboards")) {
    if (file.path().extension() != ".json") continue;
    const auto dashboard = nlohmann::json::parse(read_text(file.path()));
    std::map<std::string, std::string> values{{"$__rate_interval", "1m"}};
    for (const auto& variable : dashboard.at("templating").value("list", nlohmann::json::array()))
      values['$' + variable.at("name").get<std::string>()] = variable.at("allValue");
    for (const auto& panel : dashboard.at("panels")) {
      if (panel.at("type") == "row") continue;
      for (const auto& target : panel.at("targets")) {
        auto& query = queries.emplace_back(target.at("expr").get<std::string>());
        for (const auto& [name, value] : values) {
          for (std::size_t at = 0; (at = query.find(name, at)) != std::string::npos;)
            query.replace(at, name.size(), value);
        }
      }
    }
  }
  return queries;
}

std::string halves_preempted_after(std::string_view time) {
  return fmt::format(
      "preempt_after = '{}'\n[queue.default]\nguarantee = '50%'\n[queue.other]\nguarantee = '50%'\n", time);
}

/// A sort that outgrows the workers' memory, and a gang on both of them.
void move_data(Cluster& cluster) {
  cluster.run(
      stage("numbers", {"operator = 'range'", "options = { count = 5000000 }", "tasks = 4"}) +
      stage("sorted", {"input = 'numbers'", "operator = 'sort'", "tasks = 2", "output = { dir = 'out' }"}));
  write_text("edges", "1 2\n2 3\n3 4\n4 1\n");
  cluster.run(stage("ranks", {"input = { files = 'edges' }", "operator = 'pagerank'", "tasks = 4",
                              "options = { iterations = 100 }"}));
}

/// A task fails twice, a worker is lost with its task, and another leaves.
void cause_trouble(Cluster& cluster) {
  cluster.try_run(stage("fail", {shell("false"), "retries = 1"}));
  const auto doomed = cluster.add_worker({"--label", "fate=doomed"});
  const auto id = cluster.submit(stage("lost", {shell(hold("lost")), "labels = { fate = 'doomed' }"}));
  await_marks("lost", 1);
  cluster.worker(doomed).kill_with_descendants();
  until("it is lost", [&] { return cluster.node_state(doomed) == "lost"; });
  cluster.output_of({"cancel", id});
  cluster.worker(cluster.add_worker()).signal(SIGTERM);
}

/// One queue takes all GPUs, and the other takes its half back for a stream of short tasks.
void compete(Cluster& cluster, const Prometheus& prometheus) {
  const std::string needs = "resources = { cpu = 1, gpu = 1, memory = '256MiB' }";
  cluster.submit(stage("borrow", {"tasks = 8", shell(hold("borrow")), needs}));
  await_marks("borrow", 4);
  cluster.submit("queue = 'other'\n" +
                 stage("own", {"tasks = 100000", "command = ['sleep', '0.05']", needs}));
  until("the starving is seen", [&] { return prometheus.has_been_positive("shoal_queue_starved"); });
  write_text(cluster.config_path(), halves_preempted_after("10ms"));
  cluster.output_of({"reload"});
}

TEST_CASE("every query of every dashboard's panels shows something on a busy cluster") {
  Cluster cluster(0, halves_preempted_after("1h"));
  Words workers;
  for (int i = 0; i < 2; ++i) {
    const auto name = cluster.add_worker({"--resource", "cpu=2", "--resource", "memory=32MiB"});
    workers.push_back(cluster.worker_metrics_port(name).address());
  }
  // It has all the GPUs, and room for an executor under the sanitizers.
  const auto large = cluster.add_worker({"--resource", "cpu=4", "--resource", "gpu=4"});
  workers.push_back(cluster.worker_metrics_port(large).address());
  cluster.output_of({"drain", large});
  const Prometheus prometheus(
      cluster.aside("prometheus"),
      {{"shoal-scheduler", {cluster.scheduler_metrics_port().address()}}, {"shoal-workers", workers}});

  move_data(cluster);
  cause_trouble(cluster);
  cluster.output_of({"undrain", large});
  compete(cluster, prometheus);

  const auto queries = panel_queries();
  REQUIRE(queries.size() > 50);
  for (const auto& query : queries)
    until(query + " is above 0", [&] { return prometheus.has_been_positive(query); });
}

TEST_CASE("each alert fires on its fault, and not before") {
  const auto tested = promtool({"test", "rules", SHOAL_SOURCE_DIR "/tests/cluster/alerts_test.yml"});
  INFO(tested.out, tested.err);
  CHECK(tested.status == 0);
}

}  // namespace
}  // namespace shoal::test
