#include "simulator/simulation.hpp"

#include <doctest/doctest.h>
#include <pugixml.hpp>

#include "files/compression.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::simulator {
namespace {

using namespace std::chrono_literals;
using test::contains;
using test::write_text;

/// The scenario has one node with four cores.
Report simulate_text(const std::string& text) {
  write_text("scenario.toml", "nodes = [{ resources = { cpu = 4, memory = '8GiB' } }]\n" + text);
  return simulate(read_scenario("scenario.toml"));
}

std::string scenario_error(const std::string& text) {
  return test::error_of([&] { simulate_text(text); });
}

std::string gzipped(std::string_view text) {
  std::string packed(text.size() + 1000, '\0');
  std::span<char> room(packed);
  const auto packer = files::make_packer(files::Compression::gzip);
  packer->begin_member();
  packer->step(text, room, true);
  return packed.substr(0, packed.size() - room.size());
}

TEST_CASE("a report gives each queue's waits, use and time under its guarantee") {
  const test::Scratch scratch;
  write_text("cluster.toml", "preempt_after = '10s'\nqueue.a.guarantee = '50%'\nqueue.b.guarantee = '50%'");
  const Report report = simulate_text(R"(config = "cluster.toml"
    jobs = [{ queue = "a", tasks = 4, duration = "100s" },
            { queue = "b", tasks = 2, duration = "20s", submit = "10s" }])");
  CHECK(report.placements == 8);
  CHECK(report.preemptions == 2);
  CHECK(report.makespan == 140s);
  CHECK(report.jobs[1].start == 20s);
  CHECK(report.queues[1].max_wait == 10s);
  CHECK(report.queues[1].under_guarantee == 10s);
  CHECK(report.queues[1].utilisation[0] == doctest::Approx(40.0 / (4 * 140)));
  CHECK(report.utilisation[0] == doctest::Approx(480.0 / (4 * 140)));
  CHECK(report.queues[0].timeline[0].front() == doctest::Approx(1));
  CHECK(report.queues[0].timeline[0].back() == doctest::Approx(0.5));
}

TEST_CASE("a queue is under its guarantee by the types that its waiting tasks need") {
  const test::Scratch scratch;
  write_text("cluster.toml", "queue.a.guarantee = '50%'\nqueue.b.guarantee = '50%'");
  const std::string jobs = R"(config = "cluster.toml"
    jobs = [{ queue = "b", tasks = 3, duration = "100s", rerun = false },
            { queue = "a", duration = "100s", resources.memory = "6GiB" },
            { queue = "a", duration = "1s", submit = "10s")";
  CHECK(simulate_text(jobs + " }]").queues[0].under_guarantee == 90s);
  CHECK(simulate_text(jobs + ", resources.memory = '1GiB' }]").queues[0].under_guarantee == 0s);
}

TEST_CASE("fairness falls when one user waits for another") {
  const test::Scratch scratch;
  const std::string jobs = R"(config = "cluster.toml"
    jobs = [{ user = "a", tasks = 4, duration = "1s" }, { user = "b", tasks = 4, duration = "1s" }])";
  write_text("cluster.toml", "");
  CHECK(simulate_text(jobs).queues[0].fairness == doctest::Approx(1));
  write_text("cluster.toml", "queue.default.policy = 'fifo'");
  CHECK(simulate_text(jobs).queues[0].fairness == doctest::Approx(0.9));
}

TEST_CASE("the seed alone decides the result") {
  const test::Scratch scratch;
  const std::string jobs = "\njobs = [{ tasks = 400, duration = ['1s', '9s'] }]";
  const Report report = simulate_text("seed = 1" + jobs);
  CHECK(report_json(report) == report_json(simulate_text("seed = 1" + jobs)));
  CHECK(report_json(report) != report_json(simulate_text("seed = 2" + jobs)));
  CHECK(to_seconds(report.makespan) == doctest::Approx(500).epsilon(0.1));
}

TEST_CASE("a task stops at its time limit, and a job that cannot run says why") {
  const test::Scratch scratch;
  const Report report = simulate_text(
      R"(jobs = [{ duration = "9s", time_limit = "2s" }, { duration = "1s", resources.gpu = 1 }])");
  CHECK(report.jobs[0].finish == 2s);
  CHECK(report.jobs[0].timeouts == 1);
  CHECK_FALSE(report.jobs[1].finish);
  CHECK(contains(report.jobs[1].stuck, "no worker has any gpu"));
}

TEST_CASE("a wrong scenario is refused with its line") {
  const test::Scratch scratch;
  for (const char* job :
       {"duration = 5", "duration = ['2s', '1s']", "durtaion = '1s'", "duration = '1s', tasks = 0",
        "duration = '1s', queue = 'x'", "duration = '1s', profile = 'x'"}) {
    CAPTURE(job);
    CHECK(scenario_error(std::string("jobs = [{ ") + job + " }]").ends_with("scenario.toml:2"));
  }
  CHECK(contains(scenario_error("trace = 'missing.swf'"), "there is no file \"missing.swf\""));
  CHECK(contains(scenario_error(""), "has no jobs"));
  write_text("scenario.toml", "");
  CHECK(contains(test::error_of([] { read_scenario("scenario.toml"); }), "has no nodes"));
}

TEST_CASE("an SWF log is replayed as gangs, packed or not") {
  const test::Scratch scratch;
  const std::string log =
      "; Version: 2.2\r\n"
      "1 0 -1 100 3 -1 -1 -1 200 -1 1 7 1 -1 -1 -1 -1 -1\r\n"
      "2 5 -1 10 -1 -1 -1 2 -1 -1 1 8 1 -1 -1 -1 -1 -1\r\n"
      "3 6 -1 -1 1 -1 -1 1 -1 -1 5 8 1 -1 -1 -1 -1 -1\r\n"
      "4 500 -1 0 1 -1 -1 1 -1 -1 1 8 1 -1 -1 -1 -1 -1";
  write_text("log.swf", log);
  write_text("log.swf.gz", gzipped(log));
  const Report report = simulate_text("trace = 'log.swf'");
  REQUIRE(report.jobs.size() == 3);
  CHECK(report.jobs[1].name == "2");
  CHECK(report.jobs[1].user == "8");
  CHECK(report.jobs[1].start == 100s);
  CHECK(report.jobs[2].finish == 500s);
  CHECK(contains(read_scenario("scenario.toml").notes.at(0), "left out 1"));
  CHECK(report_json(report) == report_json(simulate_text("trace = 'log.swf.gz'")));

  write_text("log.swf.gz", gzipped(log).substr(0, 40));
  CHECK(contains(scenario_error("trace = 'log.swf.gz'"), "cut short"));
  write_text("log.swf", log + "\n5 600 -1");
  CHECK(scenario_error("trace = 'log.swf'").ends_with("log.swf:6"));
}

TEST_CASE("a trace's users are dealt out to the queues that the scenario names") {
  const test::Scratch scratch;
  write_text("cluster.toml", "[queue.5]\n[queue.a]\n[queue.b]\n[queue.'b.c']");
  write_text("log.swf",
             "1 0 -1 1 1 -1 -1 -1 -1 -1 1 7 1 -1 -1 -1 -1 -1\n"
             "2 0 -1 1 1 -1 -1 -1 -1 -1 1 8 1 -1 -1 -1 -1 -1\n"
             "3 0 -1 1 1 -1 -1 -1 -1 -1 1 7 1 -1 4 -1 -1 -1\n"
             "4 0 -1 1 1 -1 -1 -1 -1 -1 1 7 1 -1 5 -1 -1 -1\n");
  const std::string scenario = "config = 'cluster.toml'\ntrace = 'log.swf'\n";
  std::vector<std::string> queues;
  for (const auto& job : simulate_text(scenario + "trace_queues = ['a', 'b.c']").jobs)
    queues.push_back(job.queue);
  CHECK(queues == std::vector<std::string>{"a", "b.c", "a", "5"});
  CHECK(contains(scenario_error(scenario), "trace_queues"));
  CHECK(scenario_error(scenario + "trace_queues = 'b'").ends_with("scenario.toml:4"));
  CHECK(scenario_error(scenario + "trace_queues = []").ends_with("scenario.toml:4"));
}

TEST_CASE("an SLS trace runs its reducers after its mappers, in its own queues") {
  const test::Scratch scratch;
  const std::string trace = R"({"num.nodes": 3}
    {"job.id": "j", "job.start.ms": 9000, "job.queue.name": "root.etl", "job.count": 1, "job.tasks": [
      {"container.type": "reduce", "container.duration.ms": "1000"},
      {"count": 3, "container.start.ms": 500, "container.end.ms": 2500, "container.memory-mb": 4096}]})";
  write_text("trace.json", trace);
  const Report report = simulate_text("trace = 'trace.json'");
  CHECK(report.placements == 4);
  CHECK(report.jobs.at(0).queue == "etl");
  CHECK(report.jobs[0].finish == 5s);

  write_text("trace.json",
             trace + "\n{\"job.start.ms\": 0,\n\"job.tasks\": [{\"container.duration.ms\": -1\n}]}");
  CHECK(scenario_error("trace = 'trace.json'").ends_with("trace.json:6"));
  write_text("trace.json", trace + "\n\n{\"job.start.ms\" 0}");
  CHECK(scenario_error("trace = 'trace.json'").ends_with("trace.json:6"));
}

TEST_CASE("a plot shows a queue's name as text, whatever it holds") {
  const test::Scratch scratch;
  write_text("cluster.toml", "[queue.'<script>&']");
  const std::string svg =
      report_svg(simulate_text("config = 'cluster.toml'\njobs = [{ queue = '<script>&', duration = '1s' }]"));
  pugi::xml_document image;
  REQUIRE(image.load_string(svg.c_str()).status == pugi::status_ok);
  CHECK(std::string(image.child("svg").child_value("text")) == "<script>&");
  CHECK(image.select_nodes("//g/path[@fill]").size() == 2);
}

}  // namespace
}  // namespace shoal::simulator
