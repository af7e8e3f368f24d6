#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "base/units.hpp"
#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

constexpr std::size_t fixed_bytes = 100;

std::string random_bytes(std::size_t size) {
  std::mt19937_64 random(3);
  std::string bytes(size, '\0');
  for (std::size_t at = 0; at < size; at += sizeof(std::uint64_t)) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[at], &word, std::min(sizeof word, size - at));
  }
  return bytes;
}

/// Sorts `count` random records through files, and compares the result with a plain sort.
bool sorts_fixed_records(Site& site, std::size_t count) {
  const auto input = random_bytes(count * fixed_bytes);
  write_text("in.bin", input);
  site.run(stage("sorted",
                 {R"(input = { files = "in.bin", format = "fixed", record_bytes = 100, key_bytes = 10 })",
                  R"(operator = "sort")", R"(output = { file = "out.bin" })"}));

  std::vector<std::string_view> records(count);
  for (std::size_t i = 0; i < count; ++i)
    records[i] = std::string_view(input).substr(i * fixed_bytes, fixed_bytes);
  std::ranges::sort(records);
  std::string expected;
  for (const auto record : records) expected += record;
  return read_text("out.bin") == expected;
}

TEST_CASE("lines come whole and in name order, however small the split") {
  const auto site = either_site();
  write_text("in/b.txt", "three\nfour, with no end");
  write_text("in/a.txt", "\xEF\xBB\xBFone\r\n\ntwo\r\n");
  write_text("in/_ignored", "no\n");
  CHECK(site->run(stage("copy", {R"(input = { files = "in", split = 3 })", R"(command = ["cat"])"})) ==
        "one\n\ntwo\nthree\nfour, with no end\n");
  CHECK(site->run(stage("name", {R"(input = { files = "in/*.txt", split = "file" })",
                                 shell("basename $SHOAL_FILE")})) == "a.txt\nb.txt\n");
}

TEST_CASE("fixed-size records are sorted, and stay fixed-size") {
  CHECK(sorts_fixed_records(*either_site(), 20'000));
}

TEST_CASE("a worker sorts more than its memory, and keeps no spilled file") {
  Cluster cluster(0);
  const auto name = cluster.add_worker({"--resource", "cpu=2", "--resource", "memory=64MiB"});
  CHECK(sorts_fixed_records(cluster, 100 * mib / fixed_bytes));
  CHECK(cluster.worker_metrics(name).sum("shoal_block_spilled_bytes_total") > 0);
  until("the blocks are dropped",
        [&] { return cluster.worker_metrics(name).sum("shoal_pool_bytes", "spilled") == 0; });
  const auto folder = cluster.aside(name);
  CHECK(entries_of(folder + '/' + entries_of(folder).at(0) + "/spill").empty());
}

TEST_CASE("a folder, a file and the terminal all get tasks' bytes in task order") {
  const auto site = either_site();
  const auto printer = [](const std::string& output) {
    return stage("bytes", {"tasks = 3", shell(R"(printf 'a\0\r\n%s' $SHOAL_TASK)"), output});
  };
  const auto piece = [](char task) { return std::string("a\0\r\n", 4) + task; };
  const auto all = piece('0') + piece('1') + piece('2');

  CHECK(site->run(printer("")) == all);
  CHECK(site->run(printer(R"(output = { file = "deep/out.bin" })")).empty());
  CHECK(read_text("deep/out.bin") == all);
  CHECK(site->run(printer(R"(output = { dir = "deep/parts" })")).empty());
  CHECK(parts_of("deep/parts") == Lines{piece('0'), piece('1'), piece('2')});
  CHECK(entries_of("deep") == Words{"out.bin", "parts"});
}

TEST_CASE("results larger than any one message reach the terminal whole") {
  const auto out =
      either_site()->run(stage("n", {R"(operator = "range")", "options = { count = 1500000 }", "tasks = 5"}));
  CHECK((out == join_lines(numbers_below(1'500'000))));
}

TEST_CASE("an output is replaced only with --overwrite, and only by a job that succeeds") {
  const auto site = either_site();
  const auto writer = [](const std::string& line, int tasks) {
    return stage("w", {shell(line), "tasks = " + std::to_string(tasks), R"(output = { dir = "out" })"});
  };
  site->run(writer("echo old", 3));

  const auto refused = site->try_run(writer("echo new", 1));
  CHECK(refused.status == 2);
  CHECK_MENTIONS(refused.err, "--overwrite");
  CHECK(site->try_run(writer("echo new; false", 1), {"--overwrite"}).status == 1);
  CHECK(parts_of("out") == Lines(3, "old\n"));

  site->run(writer("echo new", 1), {"--overwrite"});
  CHECK(parts_of("out") == Lines{"new\n"});
  CHECK(entries_of(".") == Words{"out"});
}

TEST_CASE("outputs get the submitter's umask") {
  const auto site = either_site();
  const mode_t previous = ::umask(027);
  const auto outcome = site->try_run(stage("w", {shell("echo x"), R"(output = { file = "out.txt" })"}));
  ::umask(previous);
  REQUIRE(outcome.status == 0);
  CHECK(std::filesystem::status("out.txt").permissions() == std::filesystem::perms{0640});
}

}  // namespace
}  // namespace shoal::test
