#include <nlohmann/json.hpp>
#include <unistd.h>

#include "base/units.hpp"
#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

using nlohmann::json;

/// Such as `w0 task 2 attempt 1 failed`, for runs of one task.
Lines runs_in_words(const json& report) {
  std::string text;
  for (const auto& run : report.at("runs")) {
    text += run.at("worker").get<std::string>() + " task " + run.at("first_task").dump() + " attempt " +
            run.at("attempt").dump() + " " + run.at("outcome").get<std::string>() + "\n";
  }
  return sorted_lines_of(text);
}

/// The page's elements once Chromium has run its script, less that script and its data.
std::string as_rendered(const Site& site, const std::string& page) {
  Words arguments{"--headless",
                  "--disable-gpu",
                  "--disable-quic",
                  "--no-first-run",
                  "--disable-background-networking",
                  "--disable-component-update",
                  "--disable-sync",
                  "--host-resolver-rules=MAP * ~NOTFOUND",
                  "--user-data-dir=" + site.aside("browser"),
                  "--dump-dom",
                  "file://" + std::filesystem::absolute(page).string()};
  if (::geteuid() == 0) arguments.emplace_back("--no-sandbox");
  const auto outcome = Process(arguments, {.program = {"chromium"}}).wait();
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  return outcome.out.substr(0, outcome.out.find("<script id=\"data\""));
}

TEST_CASE("status and --summary give each stage's bytes, time, skew, retries and memory") {
  const auto site = either_site();
  write_text("input", "a\nb\nc\nd\n");
  const std::string uneven =
      "case $SHOAL_TASK.$SHOAL_ATTEMPT in 1.0) exit 1;; 2.*) sleep 0.3; head -c 40M /dev/zero | tail | wc "
      "-c;; esac";
  site->run(stage("read", {R"(input = { files = "input" })", shell("cat")}) +
                stage("uneven", {R"(input = { from = "read", exchange = "hash" })", "tasks = 4",
                                 "retries = 1", shell(uneven)}),
            {"--summary", "summary.json"});
  const auto stages = json::parse(read_text("summary.json")).at("stages");
  const auto& first = stages.at(stages.size() - 2);
  const auto& last = stages.back();
  CHECK(first.at("input_bytes") == 8);
  CHECK(first.at("retries") == 0);
  CHECK(first.at("skew").is_null());
  CHECK(last.at("inputs") == json::array({first.at("index")}));
  CHECK(last.at("input_bytes") > 0);
  CHECK(last.at("retries") == 1);
  CHECK(last.at("slowest_task_seconds") >= 0.3);
  CHECK(last.at("elapsed_seconds") >= last.at("slowest_task_seconds"));
  CHECK(last.at("skew") > 1);
  CHECK(last.at("peak_memory_bytes") >= 40 * mib);
  CHECK(last.at("started_unix_seconds") > first.at("started_unix_seconds"));
}

TEST_CASE("a query's planning has all its tables as its input, once") {
  Site site;
  site.run(stage("rows", {shell("echo n; seq 1000")}) +
               stage("total", {R"(input = "rows")", "sql = 'SELECT count(*) FROM input'"}),
           {"--summary", "summary.json"});
  const auto stages = json::parse(read_text("summary.json")).at("stages");
  CHECK(stages.at(1).at("name") == "total.plan");
  CHECK(stages.at(1).at("input_bytes") == stages.at(0).at("output_bytes"));
}

TEST_CASE("a report tells of every attempt, while the job runs and after restarts of the scheduler") {
  Cluster cluster(1);
  const auto id = cluster.submit(
      stage("work",
            {"retries = 1", shell("touch began.$SHOAL_ATTEMPT; [ $SHOAL_ATTEMPT != 0 ] || { echo jammed >&2; "
                                  "exit 1; }; " +
                                  await_file("go"))}));
  await_marks("began", 2);
  CHECK(runs_in_words(cluster.report({"report", id})) ==
        Lines{"w0 task 0 attempt 0 failed", "w0 task 0 attempt 1 running"});
  cluster.worker("w0").kill_with_descendants();
  cluster.add_worker();
  await_marks("began", 3);
  const auto before = cluster.report({"report", id});
  CHECK(before.at("job").at("stages").at(0).at("retries") == 2);

  cluster.scheduler().kill_with_descendants();
  cluster.start_scheduler();
  until("the task is adopted", [&] { return cluster.running_tasks(id) == 1; });
  CHECK(runs_in_words(cluster.report({"report", id})) == runs_in_words(before));
  write_text("go", "");
  cluster.output_of({"wait", id});
  const auto finished = cluster.report({"report", id});
  CHECK(runs_in_words(finished) ==
        Lines{"w0 task 0 attempt 0 failed", "w0 task 0 attempt 1 lost", "w1 task 0 attempt 2 succeeded"});
  CHECK_MENTIONS(finished.at("runs").at(0).at("error"), "jammed");
  CHECK(finished.at("job").at("stages").at(0).at("retries") == 2);
  CHECK(finished.at("job") == cluster.report({"status", id}));

  cluster.scheduler().kill_with_descendants();
  cluster.start_scheduler();
  CHECK(cluster.report({"report", id}) == finished);
}

TEST_CASE("a report has each of many short tasks once") {
  Cluster cluster;
  const auto id = cluster.submit(stage("short", {"tasks = 300", R"(command = ["true"])"}));
  cluster.output_of({"wait", id});
  const auto report = cluster.report({"report", id});
  std::vector<int> runs_of_task(300);
  for (const auto& run : report.at("runs")) {
    for (std::size_t i = 0; i < run.at("done"); ++i)
      ++runs_of_task.at(run.at("first_task").get<std::size_t>() + i);
  }
  CHECK(runs_of_task == std::vector(300, 1));
}

TEST_CASE("a report shows how long a task ran until its time limit") {
  Cluster cluster(1);
  const auto id =
      cluster.submit(stage("endless", {R"(time_limit = "200ms")", "retries = 0", shell("sleep 1000")}));
  CHECK(cluster.shoal({"wait", id}).status == 1);
  const auto run = cluster.report({"report", id}).at("runs").at(0);
  CHECK_MENTIONS(run.at("error"), "time limit");
  CHECK(run.at("seconds") >= 0.2);
}

TEST_CASE("report writes only where it is told to, and only of a job that exists") {
  Cluster cluster(0);
  const auto id = cluster.submit(stage("waits", {shell("true")}));
  CHECK(cluster.shoal({"report", "99"}).status == 2);
  CHECK(cluster.shoal({"report", id, "--output", "no/folder"}).status == 2);
  CHECK(cluster.shoal({"report", id, "--output", cluster.aside("state/admin.access")}).status == 2);
  CHECK(entries_of(".").empty());
  CHECK(cluster.output_of({"report", id}) == "shoal-job-" + id + ".html\n");
  CHECK(read_text("shoal-job-" + id + ".html").starts_with("<!DOCTYPE html>"));
  CHECK(cluster.output_of({"report", id, "--json", "--output", "data"}).empty());
  CHECK(json::parse(read_text("data")).at("runs").empty());
}

TEST_CASE("a browser draws the whole report, and shows users' text as text") {
  Cluster cluster(1);
  write_text("complaint", "<!--<script>\xff</SCRIPT ><marquee>error</marquee>{data}");
  const auto id =
      cluster.submit("name = '</script><marquee>name</marquee>'\n" + stage("first", {shell("echo")}) +
                     stage("second", {R"(input = { from = "first", exchange = "gather" })", "retries = 0",
                                      shell("cat complaint >&2; false")}));
  CHECK(cluster.shoal({"wait", id}).status == 1);
  cluster.output_of({"report", id, "--output", "page.html"});
  const auto dom = as_rendered(cluster, "page.html");
  CHECK(dom.find("<marquee") == std::string::npos);
  CHECK_MENTIONS(dom, "&lt;/script&gt;&lt;marquee&gt;name&lt;/marquee&gt;</h1>");
  CHECK_MENTIONS(dom, "default-src 'none'");

  const auto part = [&](const std::string& name) {
    const auto start = dom.find("id=\"" + name + '"');
    return dom.substr(start, dom.find("<h2>", start) - start);
  };
  CHECK_MENTIONS(part("graph"), "class=\"edge\"");
  CHECK_MENTIONS(part("stages"), "second</span>");
  CHECK_MENTIONS(part("lanes"), " width=");
  CHECK_MENTIONS(part("failed"), "&lt;marquee&gt;error&lt;/marquee&gt;{data}");
  CHECK_MENTIONS(part("slowest"), "first</span>");
}

}  // namespace
}  // namespace shoal::test
