#include <doctest/doctest.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/units.hpp"
#include "files/division.hpp"
#include "files/reader.hpp"
#include "helpers.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::files {
namespace {

namespace fs = std::filesystem;
using test::contains;
using test::error_of;

/// Each file holds its own name.
void make_named_files(const Strings& paths) {
  for (const auto& path : paths) test::write_text(path, path + "\n");
}

std::string matches_of(const Strings& patterns) { return read_whole({.patterns = patterns}); }

/// The checks before a job and the listing in it must agree.
std::string refusal_of(const std::string& pattern) {
  const Input input{.patterns = {pattern}};
  auto message = error_of([&] { list_input(input, {}, 2); });
  CHECK(error_of([&] { check_input(input); }) == message);
  return message;
}

std::uint32_t tasks_for(const std::vector<Load>& files, const SplitGoal& goal, std::uint32_t cores,
                        Split split = {}) {
  return divide(files, split, goal, cores).deal.tasks;
}

TEST_CASE("a folder stands for the files in and below it, in name order, less the hidden ones") {
  const test::Scratch scratch;
  make_named_files({"d/b", "d/a", "d/sub/c", "d/_SUCCESS", "d/.x", "d/_temporary/y"});
  CHECK(matches_of({"d"}) == "d/a\nd/b\nd/sub/c\n");
  CHECK(matches_of({"d/"}) == matches_of({scratch.path() / "d"}));
  CHECK(matches_of({"d/_SUCCESS"}) == "d/_SUCCESS\n");
}

TEST_CASE("patterns match as in a shell, and ** crosses folders") {
  const test::Scratch scratch;
  make_named_files({"a.txt", "é.txt", ".h.txt", "b.log", "x/c.txt", "x/y/d.txt"});
  CHECK(matches_of({"?.txt"}) == "a.txt\né.txt\n");
  CHECK(matches_of({"[bé].*"}) == "b.log\né.txt\n");
  CHECK(matches_of({"*/*.txt"}) == "x/c.txt\n");
  CHECK(matches_of({"**/*.txt"}) == "a.txt\nx/c.txt\nx/y/d.txt\né.txt\n");
  for (const auto* pattern : {"x/**", "x/**/*", "*/", "x/y/../**/**"}) {
    CHECK(matches_of({pattern}) == "x/c.txt\nx/y/d.txt\n");
  }
}

TEST_CASE("a name that exists is not a pattern") {
  const test::Scratch scratch;
  make_named_files({"a [1].txt", "a 1.txt", "run[2]/データ.txt", "run2/other.txt"});
  CHECK(matches_of({"a [1].txt"}) == "a [1].txt\n");
  CHECK(matches_of({"run[2]/*.txt"}) == "run[2]/データ.txt\n");
}

TEST_CASE("a file that several patterns reach is read once, and each link to it once more") {
  const test::Scratch scratch;
  make_named_files({"d/a"});
  fs::create_directory_symlink("d", "alias");
  fs::create_directory_symlink(".", "d/loop");
  CHECK(matches_of({"d", "./d/a", "d/*", "alias", "**/a"}) == "d/a\n");
  fs::create_symlink("a", "d/link");
  CHECK(matches_of({"d"}) == "d/a\nd/a\n");
}

TEST_CASE("thousands of files come once each, in the byte order of their paths") {
  const test::Scratch scratch;
  Strings paths;
  for (int i = 0; i < 3500; ++i)
    paths.push_back(fmt::format("d/{}{}", i < 2400 ? "a-long-name-that-they-share-" : "é/", i));
  make_named_files(paths);
  make_named_files({"d/é/_hidden"});
  std::ranges::sort(paths);
  std::string expected;
  for (const auto& path : paths) expected += path + '\n';
  CHECK(matches_of({"d"}) == expected);
  CHECK(matches_of({"d/a*", "d/é/[0-9]*", "./d"}) == expected);
}

TEST_CASE("staging folders are never listed") {
  const test::Scratch scratch;
  make_named_files({".profile"});
  stage({.path = "out"}, {"staged\n"});
  CHECK(matches_of({".*"}) == ".profile\n");
}

TEST_CASE("an empty folder or file is an input with one idle task") {
  const test::Scratch scratch;
  fs::create_directory("d");
  test::write_text("empty", "");
  for (const auto split : {Split{}, every(1), Split{.rule = Split::Rule::file}}) {
    CHECK(read_shares({.patterns = {"d"}, .split = split}) == Strings{""});
    CHECK(read_shares({.patterns = {"empty"}, .split = split}) == Strings{""});
  }
}

TEST_CASE("what cannot be an input is refused by name") {
  const test::Scratch scratch;
  make_named_files({"t.CSV", "t.parquet"});
  REQUIRE(::mkfifo("pipe", 0600) == 0);
  fs::create_symlink("gone", "broken");
  CHECK(contains(refusal_of("absent/*.txt"), "no file matches \"absent/*.txt\""));
  CHECK(contains(refusal_of("t.CSV/x"), "no file matches"));
  CHECK(contains(refusal_of(""), "no file matches"));
  CHECK(contains(refusal_of(std::string(4096, '*')), "less than 4096 bytes"));
  CHECK(contains(refusal_of("pipe"), "\"pipe\" is a pipe"));
  CHECK(contains(refusal_of("/dev/stdin"), "regular file"));
  CHECK(contains(refusal_of("broken"), "cannot read \"broken\""));
  CHECK(contains(refusal_of("t.parquet"), "format = \"parquet\""));
  CHECK(contains(error_of([] { matches_of({"/proc/version"}); }), "reports a size of 0"));
  CHECK(read_whole({.patterns = {"t.CSV"}, .format = "lines"}) == "t.CSV\n");
}

TEST_CASE("operators get a share for each core, of between 1 MiB and 256 MiB") {
  CHECK(tasks_for({{mib}}, {}, 8) == 1);
  CHECK(tasks_for({{3 * mib}}, {}, 8) == 3);
  CHECK(tasks_for({{500 * mib}}, {}, 2) == 2);
  CHECK(tasks_for({{600 * mib}}, {}, 2) == 4);
  CHECK(tasks_for(std::vector<Load>(100'000, {10}), {}, 4) == 4);
  CHECK(tasks_for({{10 * gib, false}}, {}, 8) == 1);
}

TEST_CASE("a command's default split does not depend on the cluster") {
  for (const std::uint32_t cores : {1, 64}) {
    CHECK(tasks_for({{64 * mib}}, {.for_command = true}, cores) == 2);
    CHECK(tasks_for(std::vector<Load>(1000, {100}), {.for_command = true}, cores) == 1);
    CHECK(tasks_for({{gib, false}, {gib, false}}, {.for_command = true}, cores) == 2);
  }
}

TEST_CASE("a billion splits cost no more to list than one, and more are refused") {
  const test::Scratch scratch;
  test::write_text("big", "a\n");
  fs::resize_file("big", 1'000'000'000);
  const Input input{.patterns = {"big"}, .split = every(1)};
  const auto listing = list_input(input, {}, 2);
  CHECK(listing.tasks == 1'000'000'000);
  CHECK(listing.bytes.size() < 200);
  fs::resize_file("big", 1'000'000'001);
  CHECK(contains(error_of([&] { list_input(input, {}, 2); }), "state a larger split"));
  CHECK(list_input(input, {.tasks = 5}, 2).tasks == 5);
}

TEST_CASE("small files are packed whole, and splits are dealt to stated tasks in runs") {
  const test::Scratch scratch;
  for (const auto* name : {"a", "b", "c", "d", "e"}) test::write_text(name, std::string(name) + "\n-\n");
  const Input input{.patterns = {"*"}, .split = every(10)};
  CHECK(read_shares(input) == Strings{"a\n-\nb\n-\n", "c\n-\nd\n-\n", "e\n-\n"});
  CHECK(read_shares(input, SplitGoal{.tasks = 2}) == Strings{"a\n-\nb\n-\nc\n-\nd\n-\n", "e\n-\n"});
  const Reader reader(input, list_input(input, {}, 2).bytes);
  CHECK_FALSE(reader.sole_file(0));
  CHECK(reader.sole_file(2) == "e");
}

TEST_CASE("folders that all link to each other are each listed once, by their shortest path") {
  const test::Scratch scratch;
  constexpr int folders = 50;
  Strings paths;
  for (int i = 0; i < folders; ++i) paths.push_back(fmt::format("d/{:02}/f", i));
  make_named_files(paths);
  for (int from = 0; from < folders; ++from) {
    for (int step = 1; step <= 3; ++step) {
      fs::create_directory_symlink(fmt::format("../{:02}", (from + step) % folders),
                                   fmt::format("d/{:02}/link{}", from, step));
    }
  }
  for (const auto* pattern : {"d", "**/**/**/f"}) {
    const Input input{.patterns = {pattern}, .split = {.rule = Split::Rule::file}};
    const auto listing = list_input(input, {}, 2);
    REQUIRE(listing.tasks == folders);
    CHECK(Reader(input, listing.bytes).sole_file(folders - 1) == paths.back());
  }
}

TEST_CASE("a folder of empty files is an input with one idle task") {
  const test::Scratch scratch;
  test::write_text("d/a", "");
  test::write_text("d/b", "");
  CHECK(read_shares({.patterns = {"d"}}) == Strings{""});
  CHECK(read_shares({.patterns = {"d"}}, SplitGoal{.tasks = 2}) == Strings{"", ""});
}

}  // namespace
}  // namespace shoal::files
