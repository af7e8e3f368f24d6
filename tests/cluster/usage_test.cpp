#include <csignal>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

TEST_CASE("help names every command, and each command has its own") {
  const Site site;
  const auto overview = site.output_of({"--help"});
  for (const std::string command :
       {"run", "submit", "check", "each", "jobs", "status", "wait", "logs", "output", "cancel", "explain",
        "scheduler", "worker", "nodes", "queues", "reload"}) {
    CHECK_MENTIONS(overview, "  " + command + " ");
    CHECK_MENTIONS(site.output_of({command, "--help"}), "Usage: shoal " + command);
  }
  CHECK(site.output_of({"help", "run"}) == site.output_of({"run", "-h"}));
  CHECK(site.output_of({"--version"}).starts_with("shoal 0."));
}

TEST_CASE("a wrong command line exits with 2, and says what is wrong") {
  Site site;
  const auto job = site.job_file(stage("a", {shell("true")}));
  const std::vector<std::pair<Words, std::string>> cases{
      {{}, "Usage: shoal COMMAND"},
      {{"stauts"}, R"(did you mean "status"?)"},
      {{"usr", "add"}, R"(did you mean "user"?)"},
      {{"user", "lsit"}, R"(did you mean "user list"?)"},
      {{"user"}, "user renew"},
      {{"completion", "bsah"}, R"(did you mean "bash"?)"},
      {{"top", "--interval", "1ms"}, "at least 100ms"},
      {{"sql", "SELECT 1", "--json", "--format", "csv"}, "one of"},
      {{"--verison"}, R"(did you mean "--version"?)"},
      {{"run", job, "--overwirte"}, R"(did you mean "--overwrite"?)"},
      {{"scheduler", "--dri=x"}, R"(did you mean "--dir"?)"},
      {{"scheduler"}, "--dir is required"},
      {{"scheduler", "--dir", "x", "--listen", "nowhere"}, R"("nowhere")"},
      {{"run"}, "JOB.toml is missing"},
      {{"run", job, "more"}, R"("more" is one argument too many)"},
      {{"run", job, "--set"}, "--set"},
      {{"run", job, "--resource", "cpu"}, "NAME=AMOUNT"},
      {{"run", job, "--resource", "memory=lots"}, R"("lots")"},
      {{"run", job, "--label", "ssd"}, "KEY=VALUE"},
      {{"run", job, "--access", "x", "--resource", "cpu=1"}, "embedded"},
      {{"run", job, "--summary", "absent/summary.json"}, "absent/summary.json"},
      {{"run", job, "--summary", job}, "the job file"},
      {{"run", job, "--resource", "cpus=8"}, R"(did you mean "cpu"?)"},
      {{"run", job, "--resource", "memory=8"}, "give a unit"},
      {{"each", "wc", "-l", "{}"}, R"("wc", put -- before it)"},
      {{"each", "du", "-h", "{}"}, R"("du", put -- before it)"},
      {{"each", "-j", "4", "--", "echo"}, "--resource cpu=4"},
      {{"run", "absent.toml"}, "absent.toml"},
      {{"check", job, "--json", "--dot"}, "one of"},
      {{"each"}, "PROGRAM"},
      {{"jobs"}, "SHOAL_ACCESS"},
      {{"jobs", "--access", "absent.access"}, "absent.access"},
      {{"status", "latest"}, R"("latest" is not a job id)"},
      {{"logs", "1", "--task", "first"}, R"("first")"},
  };
  for (const auto& [arguments, clue] : cases) {
    const auto outcome = site.shoal(arguments);
    CHECK(outcome.status == 2);
    CHECK(outcome.out.empty());
    CHECK_MENTIONS(outcome.err, clue);
  }
  CHECK(entries_of(".").empty());
}

TEST_CASE("a bad job is refused with its line and a remedy, and nothing runs") {
  Site site;
  const auto sound = stage("first", {shell("touch ran")});
  const std::vector<std::pair<Words, std::string>> cases{
      {{R"(comand = "true")"}, R"(did you mean "command"?)"},
      {{R"(operator = "cuont")", R"(input = "first")"}, R"(did you mean "count"?)"},
      {{R"(input = "frist")", shell("cat")}, R"(did you mean "first"?)"},
      {{R"(input = { files = "absent/*.txt" })", shell("cat")}, "absent/*.txt"},
      {{R"(resources = { memory = "lots" })", shell("true")}, R"("lots")"},
      {{R"(resources = { mem = "1GiB" })", shell("true")}, R"(did you mean "memory"?)"},
      {{R"(input = { files = "{a,b}.txt" })", shell("cat")}, "braces are not expanded"},
      {{R"(output = { dir = "." })", shell("true")}, "is the working folder"},
      {{R"(output = { dir = ".." })", shell("true")}, "will not delete"},
      {{R"(output = { file = "$HOME/q" })", shell("true")}, "only a shell expands"},
      {{R"(output = { file = "x.bz2" })", shell("true")}, ".gz or .zst"},
  };
  for (const auto& [keys, clue] : cases) {
    const auto outcome = site.try_run(sound + stage("second", keys));
    CHECK(outcome.status == 2);
    CHECK_MENTIONS(outcome.err, clue);
    CHECK_MENTIONS(outcome.err, ".toml:6");
  }
  CHECK(entries_of(".").empty());
  CHECK(live_processes() == 0);
}

TEST_CASE("--summary spares the job's inputs and outputs") {
  Site site;
  write_text("in", "kept\n");
  write_text("out", "kept\n");
  const auto job = stage("a", {R"(input = { files = "i*" })", shell("cat"), R"(output = { file = "out" })"});
  for (const char* path : {"in", "out"}) {
    CHECK(site.try_run(job, {"--overwrite", "--summary", path}).status == 2);
    CHECK(read_text(path) == "kept\n");
  }
}

TEST_CASE("run warns if it cannot see an output that the workers wrote") {
  Cluster cluster(1);
  const auto job =
      stage("a", {shell("touch started.0; " + await_file("go")), R"(output = { file = "far/out" })"});
  const auto run = cluster.start_run(job);
  await_marks("started", 1);
  run->signal(SIGSTOP);
  write_text("go", "");
  cluster.output_of({"wait", "1"});
  std::filesystem::remove_all("far");
  run->signal(SIGCONT);
  const auto outcome = run->wait();
  CHECK(outcome.status == 0);
  CHECK_MENTIONS(outcome.err, R"(warning: the workers wrote "far/out", but it is not here)");
  CHECK(cluster.try_run(job).err == "");
}

TEST_CASE("check prints the plan in three forms, and runs nothing") {
  Site site;
  const auto job =
      site.job_file("[params]\nn = 2\n" + stage("make", {shell("touch ran"), R"(tasks = "${n}")"}));
  CHECK_MENTIONS(site.output_of({"check", job, "--set", "n=7"}), "make: 7 tasks");
  CHECK_MENTIONS(site.output_of({"check", job, "--json"}), R"("tasks": 2)");
  CHECK(site.output_of({"check", job, "--dot"}).starts_with("digraph"));
  CHECK(entries_of(".").empty());
}

}  // namespace
}  // namespace shoal::test
