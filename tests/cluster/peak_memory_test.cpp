#include <nlohmann/json.hpp>

#include "base/units.hpp"
#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

/// Runs a job, and returns the peak of its last stage.
std::uint64_t peak_of(Cluster& cluster, const std::string& job) {
  cluster.try_run(job, {"--summary", "summary.json"});
  return nlohmann::json::parse(read_text("summary.json")).at("stages").back().at("peak_memory_bytes");
}

TEST_CASE("a failed command's peak of memory is reported") {
  Cluster cluster(1);
  const auto peak =
      peak_of(cluster, stage("large", {shell("dd if=/dev/zero of=/dev/null bs=200M count=1; false")}));
  CHECK(peak >= 200 * mib);
  CHECK(peak < 300 * mib);
}

TEST_CASE("a task's peak of memory owes nothing to what its executor ran before") {
  Cluster cluster(1);
  // The executor's own, which the sanitizers make large.
  const auto least = peak_of(cluster, stage("first", {shell("true")}));
  const auto numbers = stage("numbers", {"operator = 'range'", "options = { count = 8000000 }", "tasks = 1"});
  const auto sorted = stage("sorted", {"input = 'numbers'", "operator = 'sort'", "tasks = 1"});
  cluster.run(
      numbers + sorted + stage("sink", {"input = { from = 'sorted', exchange = 'hash' }", shell("wc -l")}),
      {"--summary", "summary.json"});
  const auto summary = nlohmann::json::parse(read_text("summary.json"));
  std::map<std::string, std::uint64_t> peaks;
  for (const auto& entry : summary.at("stages")) peaks[entry.at("name")] = entry.at("peak_memory_bytes");
  CHECK(peaks.at("sorted") > least + 48 * mib);
  CHECK(peaks.at("sink") < least + 22 * mib);
  CHECK(peak_of(cluster, stage("command", {shell("true")})) < least + 22 * mib);
  CHECK(peak_of(cluster, stage("operator", {"operator = 'range'", "options = { count = 9 }"})) <
        least + 22 * mib);
  CHECK(cluster.worker_metrics("w0").sum("shoal_executors_started_total") == 1);
}

TEST_CASE("a task's peak of memory owes nothing to blocks that the worker has taken back") {
  Cluster cluster(1);
  const auto job = [](const std::string& count) {
    return stage("numbers", {"operator = 'range'", "options = { count = " + count + " }", "tasks = 1"}) +
           stage("found", {"input = { from = 'numbers', exchange = 'rebalance' }", "operator = 'grep'",
                           "options = { pattern = 'x' }", "tasks = 1"});
  };
  const auto least = peak_of(cluster, job("9"));
  cluster.run(job("8000000"));
  until("the pool is trimmed",
        [&] { return cluster.worker_metrics("w0").sum("shoal_pool_bytes") < 8 * mib; });
  for (int run = 0; run < 3; ++run) CHECK(peak_of(cluster, job("9")) < least + 22 * mib);
}

}  // namespace
}  // namespace shoal::test
