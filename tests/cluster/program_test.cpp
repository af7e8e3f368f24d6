#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

const std::string probe = "program = '" SHOAL_PROBE "'";

std::string probing(std::string_view name, Words keys) {
  keys.insert(keys.end(), {probe, fmt::format("operator = '{}'", name)});
  return stage(name, keys);
}

std::string showing(const std::string& input, int ranks = 2) {
  return probing("show", {"input = " + input, fmt::format("tasks = {}", ranks)});
}

std::string troubled_steps(std::string_view options, const std::string& further = "") {
  write_text("trouble", "");
  return probing("steps", {"tasks = 4", "resources = { cpu = 0.5 }",
                           fmt::format("options = {{ culprit = 2, {} }}", options), further});
}

const std::string resumed_steps = join_lines(Lines(4, "550 from step 5"));

void write_script(const std::string& path, const std::string& line) {
  write_text(path, "#!/bin/sh\n" + line + '\n');
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
}

/// Those that the headers declare and do not define.
Words free_functions_in(const std::string& folder) {
  Words names;
  for (const auto& header : std::filesystem::directory_iterator(folder)) {
    const auto text = read_text(header.path());
    for (std::size_t at = 0; (at = text.find('\n', at)) != std::string::npos;) {
      const auto statement = text.substr(at + 1, text.find_first_of(";{#", at) - at);
      ++at;
      const auto open = statement.find('(');
      if (open >= statement.find('\n') || !statement.ends_with(");") || statement.find('=') < open ||
          statement.starts_with(' ') || statement.starts_with('/') || statement.starts_with("static_assert"))
        continue;
      const auto start = statement.rfind(' ', open) + 1;
      names.push_back(statement.substr(start, open - start));
    }
  }
  return names;
}

TEST_CASE(
    "a program's operator is fused with commands and built-in operators, and what it prints is logged") {
  const auto site = either_site();
  const auto done = site->try_run(stage("lines", {shell("echo a; echo print; echo a")}) +
                                  probing("repeat", {"input = 'lines'", "options = { times = 3 }"}) +
                                  stage("counts", {"operator = 'count'", "input = 'repeat'"}));
  CHECK(sorted_lines_of(done.out) == Lines{"a\t6", "print\t3"});
  CHECK_MENTIONS(done.err, "a remark");
}

TEST_CASE("an exception or a crash in a program fails the task with its message or its signal") {
  const auto site = either_site();
  const auto errors_of = [&](const std::string& how) {
    const auto failed =
        site->try_run(stage("lines", {shell("echo " + how)}) + probing("repeat", {"input = 'lines'"}));
    CHECK(failed.status == 1);
    return failed.err;
  };
  CHECK_MENTIONS(errors_of("throw"), "no such shelf");
  CHECK_MENTIONS(errors_of("throw-int"), "no std::exception");
  CHECK_MENTIONS(errors_of("kill"), "probe\" was killed by signal 9");
  CHECK_MENTIONS(errors_of("abort"), "probe\" was killed by signal 6");
}

TEST_CASE("a process that a crashed program has forked neither holds its task up nor stays") {
  const auto site = either_site();
  const auto failed =
      site->try_run(stage("lines", {shell("echo fork-and-die")}) + probing("repeat", {"input = 'lines'"}));
  CHECK_MENTIONS(failed.err, "killed by signal 9");
  until("the forked process ends", [] { return live_holders("held") == 0; });
}

TEST_CASE("a wrong program, operator, option or input is refused before the job runs") {
  Site site;
  write_text("in.txt", "a\n");
  write_script("plain", "echo 'usage: plain FILE' >&2; exit 64");
  write_script("old", "echo 'shoal protocol 1' >&3");
  const auto refusal = [&](const std::string& program, const std::string& keys) {
    const auto refused = site.try_run(stage("s", {program, keys, "input = { files = 'in.txt' }"}));
    CHECK(refused.status == 2);
    CHECK_MENTIONS(refused.err, ".toml:");
    return refused.err;
  };
  CHECK_MENTIONS(refusal("program = 'absent'", "operator = 'x'"), "cannot start");
  CHECK_MENTIONS(refusal("program = 'plain'", "operator = 'x'"),
                 "exited with status 64 (usage: plain FILE); link it to Shoal::sdk");
  CHECK_MENTIONS(refusal("program = 'old'", "operator = 'x'"), "was built for version 1 of Shoal's protocol");
  write_script("lacking", "exec ./absent");
  CHECK_MENTIONS(refusal("program = 'lacking'", "operator = 'x'"),
                 "could not start: it exited with status 127");
  std::filesystem::create_symlink(SHOAL_PROBE, "stale");
  CHECK_MENTIONS(refusal("program = 'stale'", "operator = 'repeat'"), "was built for version 1 of");
  CHECK_MENTIONS(refusal(probe, "operator = 'repeat'\noptions = { at_first = 'kill' }"),
                 "to check its options, and was killed by signal 9");
  CHECK_MENTIONS(refusal(probe, "operator = 'unfinished'"), "has not set the operator's `run`");
  CHECK_MENTIONS(refusal(probe, "operator = 'repeet'"), "did you mean \"repeat\"?");
  CHECK_MENTIONS(refusal(probe, "operator = 'repeat'\noptions = { time = 1 }"), "did you mean \"times\"?");
  CHECK_MENTIONS(refusal(probe, "operator = 'repeat'\noptions = { times = 'often' }"),
                 "must be a whole number");
  CHECK_MENTIONS(refusal(probe, "operator = 'steps'"), "reads no input");
}

TEST_CASE("a program that was accepted, but cannot start on its worker, fails with the reason") {
  Cluster cluster(0);
  const auto submit_then_replace = [&](const std::string& name, const std::string& script) {
    std::filesystem::create_symlink(SHOAL_PROBE, name);
    auto id = cluster.submit(stage("s", {"program = '" + name + "'", "operator = 'steps'"}));
    std::filesystem::remove(name);
    write_script(name, script);
    return id;
  };
  const auto other_protocol = submit_then_replace("newer", "exec " SHOAL_PROBE " \"$1\" 99");
  write_text("libshoal.so.0.1", "");
  const auto bad_library = submit_then_replace(
      "unloadable", "echo starting >&2; LD_LIBRARY_PATH=$PWD exec " SHOAL_PROBE " \"$@\"");
  cluster.add_worker();
  CHECK_MENTIONS(cluster.shoal({"wait", other_protocol}).err, "and this Shoal speaks version 99; build it");
  const auto message = cluster.shoal({"wait", bad_library}).err;
  CHECK_MENTIONS(message,
                 "unloadable\" exited with status 127; its standard error ended:\n  | starting\n  | ");
  CHECK_MENTIONS(message, "libshoal.so.0.1: file too short");
}

TEST_CASE("an executor starts its program once, and what that says before it serves is in the log") {
  const auto site = either_site();
  write_script("mine",
               "echo \"$1\" >>starts; set -e; echo 'loading the model' >/dev/stderr; exec " SHOAL_PROBE
               " \"$@\"");
  const auto failed =
      site->try_run(stage("lines", {shell("echo kill")}) +
                    stage("s", {"program = 'mine'", "operator = 'repeat'", "input = 'lines'"}));
  CHECK(read_text("starts") == "--shoal-describe\n--shoal-take-over\n");
  CHECK_MENTIONS(failed.err, "loading the model");
  CHECK_MENTIONS(failed.err, "killed by signal 9");
  CHECK(failed.err.find("standard error ended") == std::string::npos);
}

TEST_CASE("a program's format is chosen by name or by extension, for operators and for commands") {
  const auto site = either_site();
  write_text("in.marked", "b;a;");
  write_text("in.dat", "c!d!");
  CHECK(site->run(stage("s", {probe, "operator = 'sort'", "input = { files = 'in.marked' }"})) == "a\nb\n");
  CHECK(site->run(stage(
            "s", {probe, shell("tac"),
                  "input = { files = 'in.dat', format = 'marked', options = { mark = '!' } }"})) == "d\nc\n");
  CHECK(site->run(showing("{ files = 'in.marked' }", 1)) == "left - rows of 0: b/a/\n");
}

TEST_CASE("ranks read their shares of named inputs, from files and through exchanges") {
  const auto site = either_site();
  write_text("in.txt", "1\n2\n3\n4\n");
  CHECK(site->run(stage("all", {shell("echo x; printf y")}) +
                  probing("show", {"tasks = 2",
                                   "inputs = { right = { from = 'all', exchange = 'broadcast' }, left = { "
                                   "files = 'in.txt', split = 4 } }"})) ==
        "left - rows of 0: 1/2/\nright - rows of 0: x/y/\nleft - rows of 0: 3/4/\nright - rows of 0: x/y/\n");
  // With no `tasks`, a small input gets one rank. Its output can be exchanged like any other.
  CHECK(site->run(probing("show", {"input = { files = 'in.txt' }"}) +
                  stage("n", {"operator = 'count'", "input = 'show'"})) == "left - rows of 0: 1/2/3/4/\t1\n");
}

TEST_CASE("ranks get even shares of a stage's records, in order, however many tasks wrote them") {
  const auto site = either_site();
  for (const auto& [tasks, ranks] : {std::pair(1, 3), {2, 5}, {7, 2}}) {
    // Only the first task is large, and each ends without a line feed.
    const auto source = stage("s", {shell("printf %s \"$(seq 100000 $((SHOAL_TASK ? 100009 : 299999)))\""),
                                    fmt::format("tasks = {}", tasks)});
    std::string all;
    const auto shares = lines_of(site->run(source + showing("'s'", ranks) + "resources = { cpu = 0.2 }"));
    REQUIRE(shares.size() == ranks);
    for (const auto& share : shares) {
      CHECK(share.size() == doctest::Approx(1'400'000 / ranks).epsilon(0.01));
      all += share.substr(share.find(": ") + 2);
    }
    std::ranges::replace(all, '/', '\n');
    CHECK((all == site->run(source + stage("whole", {"operator = 'grep'", "options = { pattern = '.' }",
                                                     "input = 's'"}))));
  }
}

TEST_CASE(
    "a program reaches graphs, supersteps, windows, codecs and collective files, in a job and in a test") {
  const auto site = either_site();
  write_text("edges.txt", "1 2\n2 3\n3 1\n1 3\n");
  CHECK(site->run(probing("tour", {"input = { files = 'edges.txt' }", "tasks = 4",
                                   "resources = { cpu = 0.5 }"})) == "4\n4\n4\n");
  std::filesystem::create_symlink(SHOAL_PROBE, "unit-test");
  REQUIRE(std::system("./unit-test >said") == 0);
  CHECK(read_text("said") == "2\n2\n2\n");
}

TEST_CASE("a table gives ranks its column names and its rows, but not its header") {
  Site site;
  write_text("in.csv",
             "\xef\xbb\xbf"
             "a;\"b;\"\"c\"\r\n1;2\r\n\r\n3;4\r\n");
  const std::string from_csv = "left ; [a] [b;\"c] rows of 0: 1;2/3;4/\n";
  CHECK(site.run(showing("{ files = 'in.csv' }", 1)) == from_csv);
  CHECK(site.run(stage("kept",
                       {"operator = 'grep'", "options = { pattern = ';' }", "input = { files = 'in.csv' }"}) +
                 showing("'kept'", 1)) == from_csv);

  const std::string query = "sql = 'SELECT range AS id, 2 * range AS twice FROM range(2)'";
  const std::string from_query = "left , [id] [twice] rows of 0: 0,0/1,2/\n";
  CHECK(site.run(stage("q", {query}) + showing("'q'", 1)) == from_query);
  site.run(stage("q", {query, "output = { file = 'in.parquet' }"}));
  CHECK(site.run(showing("{ files = 'in.parquet' }", 1)) == from_query);
}

TEST_CASE("a view is shared out in whole rows") {
  Site site;
  write_text("in.bin", "abcdefghijklmno");
  CHECK(site.run(showing(
            "{ files = 'in.bin', split = 4, view = { etype = 'uint8', shape = [3, 5], count = [3, 4] } }")) ==
        "left - rows of 4: abcdfghi\nleft - rows of 4: klmn\n");
  const auto in_rows = [&](int length) {
    return site.try_run(showing("{ files = 'in.bin', split = 8, view = { etype = 'uint8' } }") +
                        fmt::format("options = {{ row_length = {} }}", length));
  };
  CHECK(in_rows(5).out == "left - rows of 0: abcdefghij\nleft - rows of 0: klmno\n");
  CHECK_MENTIONS(in_rows(4).err, "15 numbers, which are not whole rows of 4");
}

TEST_CASE("a rejected record is named by its file and line, whatever the format has dropped before it") {
  Site site;
  const auto error_in = [&](const std::string& name, const std::string& text) {
    write_text(name, text);
    return site.try_run(showing("{ files = '" + name + "' }")).err;
  };
  CHECK_MENTIONS(error_in("first.txt", "bad\n"), "in line 1, it is bad");
  std::string rows = "a,b\r\n";
  for (int i = 0; i < 50'000; ++i) rows += "1,\"two\r\nlines\"\r\n\r\n";
  const auto error = error_in("late.csv", rows + "2,bad\r\n3,4\r\n");
  CHECK_MENTIONS(error, "late.csv");
  CHECK_MENTIONS(error, "in line 150002, it is bad");
  CHECK_MENTIONS(error, "rank 1");
  CHECK_MENTIONS(site.try_run(stage("s", {shell("echo bad")}) + showing("'s'")).err, "at \"bad\": it is bad");
}

TEST_CASE("a gang operator's failure names the rank that failed, and not those that missed it") {
  const auto site = either_site();
  for (const auto& [how, cause] : {std::pair("throw", "no such shelf"), {"abort", "killed by signal 6"}}) {
    const auto failed = site->try_run(troubled_steps(fmt::format("how = '{}'", how)));
    CHECK(failed.status == 1);
    CHECK_MENTIONS(failed.err, "failed in rank 2");
    CHECK_MENTIONS(failed.err, cause);
  }
  CHECK_MENTIONS(site->try_run(troubled_steps("how = 'leave'")).err, "rank 2");
  CHECK(entries_of(".") == Words{"trouble"});
}

TEST_CASE("a gang with a killed rank resumes from its checkpoint, which goes when the job ends") {
  const auto site = either_site();
  CHECK(site->run(troubled_steps("how = 'kill', once = true", "retries = 1")) == resumed_steps);
  CHECK(entries_of(".").empty());
}

TEST_CASE("a gang operator that loses a worker resumes from its checkpoint, and needs no retry") {
  std::string config;
  SUBCASE("over TLS") {}
  SUBCASE("in the clear") { config = "encrypt_data = false\n"; }
  Cluster cluster(2, config);
  const auto id = cluster.submit(troubled_steps("how = 'hold'"));
  await_marks("held", 1);
  cluster.worker("w0").kill_with_descendants();
  until("the other ranks stop", [&] { return cluster.running_tasks(id) == 0; });
  std::filesystem::remove("trouble");
  cluster.add_worker();
  CHECK(cluster.output_of({"output", id}) == resumed_steps);
  until("the programs end with their job",
        [&] { return cluster.worker_metrics("w1").sum("shoal_executors") <= 1; });
}

TEST_CASE("a cancelled gang's checkpoints are removed, or named if no worker is left to do that") {
  Cluster cluster(0);
  cluster.add_worker({"--resource", "cpu=2"});
  const auto id = cluster.submit(troubled_steps("how = 'hold'"));
  await_marks("held", 1);
  bool removed = true;
  SUBCASE("with a worker") {}
  SUBCASE("with none") {
    cluster.worker("w0").kill_with_descendants();
    until("w0 is lost", [&] { return cluster.node_state("w0") == "lost"; });
    removed = false;
  }
  cluster.output_of({"cancel", id});
  CHECK(contains(cluster.shoal({"wait", id}).err, ".shoal-checkpoints") != removed);
  CHECK(entries_of(".").size() == (removed ? 2 : 3));
}

TEST_CASE("the example builds outside the tree against the installed SDK, and runs on a cluster") {
  Cluster cluster;
  std::filesystem::copy(SHOAL_SOURCE_DIR "/examples/z-scores", "source");
  const auto script = fmt::format(
      "exec >log 2>&1; '{0}' --install '{1}' --component sdk --prefix \"$PWD/sdk\" && "
      "'{0}' -S source -B built -DCMAKE_PREFIX_PATH=\"$PWD/sdk\" -DCMAKE_CXX_COMPILER='{2}' "
      "-DCMAKE_CXX_FLAGS='{3}' && "
      "'{0}' --build built && nm -DC --defined-only sdk/lib*/libshoal.so >symbols",
      SHOAL_CMAKE, SHOAL_BINARY_DIR, SHOAL_COMPILER, SHOAL_LINK_FLAGS);
  const int status = std::system(script.c_str());
  REQUIRE_MESSAGE(status == 0, read_text("log"));

  CHECK(cluster.output_of({"run", "source/job.toml", "--set", "program=built/z_scores", "--set",
                           "input=source/heights.csv"}) ==
        "-1.500000\n-0.500000\n-0.500000\n-0.500000\n0.000000\n0.000000\n1.000000\n2.000000\n");
  const auto symbols = read_text("symbols");
  const auto declared = free_functions_in("sdk/include/shoal");
  CHECK(std::ranges::count(declared, "serve") == 1);
  for (const auto& name : declared) CHECK_MESSAGE(contains(symbols, "::" + name), name);
  for (const auto* hidden : {"capnp::", "kj::", "fmt::", "shoal::executor::", "shoal::blocks::"})
    CHECK_MESSAGE(!contains(symbols, hidden), hidden);
}

}  // namespace
}  // namespace shoal::test
