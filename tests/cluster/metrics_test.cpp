#include <algorithm>
#include <csignal>
#include <set>

#include "cluster/cluster.hpp"
#include "cluster/prometheus.hpp"

namespace shoal::test {
namespace {

Words series_names(const Metrics& metrics) {
  Words names;
  for (const auto& [name, value] : metrics.series()) {
    if (name.starts_with("shoal_")) names.push_back(name);
  }
  return names;
}

/// The words in a text that start with `shoal_`, less the endings of a histogram's series.
std::set<std::string> families_in(const std::string& text) {
  std::set<std::string> families;
  for (std::size_t at = 0; (at = text.find("shoal_", at)) != std::string::npos;) {
    const auto end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at);
    auto name = text.substr(at, end - at);
    for (const std::string_view ending : {"_bucket", "_sum", "_count"}) {
      if (name.ends_with(ending)) name.resize(name.size() - ending.size());
    }
    families.insert(name);
    at = end;
  }
  return families;
}

double of_scheduler(const Cluster& cluster, std::string_view name, std::string_view label = {}) {
  return cluster.scheduler_metrics().sum(name, label);
}

TEST_CASE("both daemons serve metrics that follow their work") {
  Cluster cluster(1);
  CHECK(cluster.worker_metrics("w0").sum("shoal_worker_connected") == 1);
  cluster.run(stage("n", {"operator = 'range'", "options = { count = 99 }", "tasks = 5"}));
  const auto scheduler = cluster.scheduler_metrics();
  CHECK(scheduler.sum("shoal_tasks_done_total") == 5);
  CHECK(scheduler.sum("shoal_jobs_ended_total", "succeeded") == 1);
  CHECK(scheduler.sum("shoal_capacity_cpu_cores") == 1);
  CHECK(scheduler.sum("shoal_capacity_memory_bytes") == 2.0 * (1 << 30));
  CHECK(scheduler.sum("shoal_scheduler_round_duration_seconds_count") >= scheduler.sum("shoal_leases_total"));
  CHECK(scheduler.sum("shoal_store_commit_duration_seconds_count") > 0);
  CHECK(scheduler.sum("shoal_store_changes_total") > scheduler.sum("shoal_reports_total"));
  CHECK(scheduler.sum("shoal_store_size_bytes") > 0);
  CHECK(cluster.worker_metrics("w0").sum("shoal_block_encoded_bytes_total") > 0);
  until("all is stored", [&] { return of_scheduler(cluster, "shoal_store_backlog_changes") == 0; });
}

TEST_CASE("every series is there from the start, and passes Prometheus's own checks") {
  Cluster cluster(0);
  const auto scheduler = cluster.scheduler_metrics();
  const auto worker = cluster.worker_metrics(cluster.add_worker());
  cluster.run(stage("work", {"tasks = 3", shell("echo x")}));
  cluster.try_run(stage("fail", {shell("false")}));
  CHECK(series_names(cluster.scheduler_metrics()) == series_names(scheduler));
  CHECK(series_names(cluster.worker_metrics("w0")) == series_names(worker));
  for (const auto* metrics : {&scheduler, &worker}) {
    const auto checked = promtool({"check", "metrics"}, metrics->text());
    INFO(checked.out, checked.err);
    CHECK(checked.status == 0);
  }
}

TEST_CASE("the manual lists exactly the metrics that exist, and the alerts use no other") {
  const Cluster cluster(1);
  const auto served = families_in(cluster.scheduler_metrics().text() + cluster.worker_metrics("w0").text());
  CHECK(families_in(read_text(SHOAL_SOURCE_DIR "/docs/monitoring.md")) == served);
  CHECK(std::ranges::includes(served, families_in(read_text(SHOAL_SOURCE_DIR "/dashboards/alerts.yml"))));
}

TEST_CASE("failed, retried and lost attempts are each counted once") {
  Cluster cluster(1);
  cluster.run(
      stage("flaky", {"tasks = 3", "retries = 2", shell("[ $SHOAL_TASK != 1 ] || ((SHOAL_ATTEMPT == 2))")}));
  CHECK(of_scheduler(cluster, "shoal_tasks_done_total") == 3);
  CHECK(of_scheduler(cluster, "shoal_tasks_failed_total") == 2);
  CHECK(of_scheduler(cluster, "shoal_tasks_retried_total") == 2);
  CHECK(of_scheduler(cluster, "shoal_tasks_lost_total") == 0);

  cluster.submit(stage("held", {"tasks = 3", shell(hold("held"))}));
  await_marks("held", 1);
  cluster.worker("w0").kill_with_descendants();
  until("the task is lost", [&] { return of_scheduler(cluster, "shoal_tasks_lost_total") == 1; });
  CHECK(of_scheduler(cluster, "shoal_tasks_failed_total") == 2);
}

TEST_CASE("workers are counted by state, and one that leaves in order is not lost") {
  Cluster cluster(3);
  cluster.output_of({"drain", "w0"});
  CHECK(of_scheduler(cluster, "shoal_workers", "\"up\"") == 2);
  CHECK(of_scheduler(cluster, "shoal_workers", "drained") == 1);
  cluster.worker("w1").signal(SIGTERM);
  until("it has left", [&] { return of_scheduler(cluster, "shoal_workers_left_total") == 1; });
  CHECK(of_scheduler(cluster, "shoal_workers_lost_total") == 0);
  cluster.worker("w2").kill_with_descendants();
  until("it is lost", [&] { return of_scheduler(cluster, "shoal_workers_lost_total") == 1; });
  CHECK(of_scheduler(cluster, "shoal_workers", "\"up\"") == 0);
}

TEST_CASE("a stage's wait for its first lease counts once, in its queue") {
  Cluster cluster(0, "[queue.a]\nguarantee = '50%'\n[queue.b]\nguarantee = '50%'\n");
  const auto id = cluster.submit("queue = 'b'\n" + stage("late", {"tasks = 4", shell("true")}));
  until("it waits", [&] { return of_scheduler(cluster, "shoal_queue_waiting_tasks", "\"b\"") == 4; });
  CHECK(of_scheduler(cluster, "shoal_stage_wait_seconds_count") == 0);
  cluster.add_worker();
  cluster.output_of({"wait", id});
  CHECK(of_scheduler(cluster, "shoal_stage_wait_seconds_count", "\"a\"") == 0);
  CHECK(of_scheduler(cluster, "shoal_stage_wait_seconds_count", "\"b\"") == 1);
  CHECK(of_scheduler(cluster, "shoal_stage_wait_seconds_sum") > 0);
}

TEST_CASE("a sort's spill is counted by the byte") {
  const auto numbers = join_lines(numbers_below(1'000'000));
  Cluster cluster(0);
  write_text("numbers", numbers);
  const auto sort = [&](const std::string& memory) {
    const auto worker = cluster.add_worker({"--resource", "memory=" + memory, "--label", "size=" + memory});
    cluster.run(stage("sorted", {"input = { files = 'numbers' }", "operator = 'sort'", "tasks = 1",
                                 "labels = { size = '" + memory + "' }", "output = { dir = 'out' }"}),
                {"--overwrite"});
    return cluster.worker_metrics(worker).sum("shoal_operator_spilled_bytes_total");
  };
  CHECK(sort("1GiB") == 0);
  CHECK(sort("16MiB") == static_cast<double>(numbers.size()));
}

TEST_CASE("ranks' traffic is counted by its way") {
  Cluster cluster(2);
  write_text("edges", "1 2\n2 3\n3 1\n");
  cluster.run(stage("ranks", {"input = { files = 'edges' }", "operator = 'pagerank'", "tasks = 4",
                              "options = { iterations = 20 }", "resources = { cpu = 0.5 }"}));
  const auto worker = cluster.worker_metrics("w0");
  CHECK(worker.sum("shoal_group_collectives_total") >= 2 * 20);
  CHECK(worker.sum("shoal_group_messages_total") >= worker.sum("shoal_group_collectives_total"));
  CHECK(worker.sum("shoal_group_sent_bytes_total", "memory") > 0);
  CHECK(worker.sum("shoal_group_sent_bytes_total", "network") > 0);
  CHECK(worker.sum("shoal_group_wait_seconds_total") > 0);
}

}  // namespace
}  // namespace shoal::test
