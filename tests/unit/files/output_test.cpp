#include <doctest/doctest.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/system.hpp"
#include "files/writer.hpp"
#include "helpers.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::files {
namespace {

namespace fs = std::filesystem;
using test::contains;
using test::entries_of;
using test::error_of;

Output file_at(const std::string& path, bool overwrite = false) {
  return {Output::Kind::file, path, overwrite};
}
Output folder_at(const std::string& path, bool overwrite = false) {
  return {Output::Kind::dir, path, overwrite};
}

std::string objection_to(const Output& output) {
  return error_of([&] { check_output(output); });
}

struct stat status_of(const fs::path& path) {
  struct stat status{};
  REQUIRE(::stat(path.c_str(), &status) == 0);
  return status;
}

/// The only piece that a lease with this id has staged from task 0 on.
fs::path first_piece_of(char lease) { return entries_of(".").front() + "/" + lease + "-0"; }

TEST_CASE("a folder gets a part for each task, byte for byte, and nothing shows before the commit") {
  const test::Scratch scratch;
  const auto publication = stage(folder_at("a/b/out/"), {"x\r\n", "", "no end"});
  CHECK_FALSE(fs::exists("a"));
  publish(publication);
  CHECK(entries_of(".") == Strings{"a"});
  CHECK(entries_of("a/b/out") == Strings{"_SUCCESS", "part-00000", "part-00001", "part-00002"});
  CHECK(read_whole({.patterns = {"a"}, .format = "bytes"}) == "x\r\n||no end|");
}

TEST_CASE("records are written as their format packs them") {
  const test::Scratch scratch;
  const auto padded = "abcd" + std::string(padding_bytes, '-');
  const std::vector<std::string_view> records{{padded.data(), 2}, {padded.data() + 2, 2}};
  for (const bool fixed : {false, true}) {
    const auto output = file_at("out", true);
    Writer writer(output, {.record_bytes = fixed ? 2U : 0U}, 7, LeaseId{1});
    writer.begin_task(0);
    writer.put(records);
    writer.put_block({.bytes = "e\n"});
    publish({output, 7, 1, {{{0, 1}, LeaseId{1}, writer.end_task()}}});
    CHECK(contents_of("out") == (fixed ? "abcde\n" : "ab\ncd\ne\n"));
  }
}

TEST_CASE("only the winners' bytes are published, whatever the leases, sizes and compression") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    const test::Scratch scratch;
    std::mt19937 random(seed);
    const auto compression = static_cast<Compression>(seed % 3);
    const auto output = seed % 2 == 0 ? Output{.path = "out", .compression = compression}
                                      : file_at(Strings{"out", "out.gz", "out.zst"}[seed % 3]);
    Publication publication{.output = output, .token = random()};
    std::string expected;
    for (std::uint64_t lease = 1, last = 1 + random() % 3; lease <= last; ++lease) {
      write_lease(output, publication.token, 100 + lease, publication.tasks, {"a loser\n"});
      Writer writer(output, {}, publication.token, LeaseId{lease});
      for (auto runs = 1 + random() % 3; runs > 0; --runs) {
        writer.begin_task(publication.tasks);
        for (auto calls = random() % 3; calls > 0; --calls) {
          const auto text = random_text(random, random() % (seed < 12 ? 600'000 : 50), "abc\n") + "\n";
          writer.put_bytes(text);
          expected += text;
        }
        const auto task = publication.tasks++;
        publication.winners.push_back({{task, task + 1}, LeaseId{lease}, writer.end_task()});
      }
      writer.begin_task(publication.tasks);
      writer.put_bytes(std::string(300'000, '!'));
      if (random() % 2 == 0) writer.end_task();
    }
    publish(publication);
    CHECK((read_whole({.patterns = {output.path}}) == expected));
    CHECK(entries_of(".") == Strings{output.path});
  }
}

TEST_CASE("the first winner's piece becomes the file without a copy") {
  const test::Scratch scratch;
  const auto publication = stage(file_at("out"), {"a", "b", "c"});
  const auto inode = status_of(first_piece_of('1')).st_ino;
  publish(publication);
  CHECK(status_of("out").st_ino == inode);
  CHECK(contents_of("out") == "abc");
}

TEST_CASE("a writer that wakes after the commit cannot change the output") {
  const test::Scratch scratch;
  const auto output = file_at("out");
  Writer frozen(output, {}, 7, LeaseId{1});
  frozen.begin_task(0);
  frozen.put_bytes("first ");
  const Publication publication{
      output, 7, 2, {{{0, 1}, LeaseId{1}, frozen.end_task()}, write_lease(output, 7, 2, 1, {"second"})}};
  publish(publication);
  frozen.begin_task(1);
  frozen.put_bytes("STALE");
  frozen.end_task();
  write_lease(output, 7, 3, 0, {"STALE"});
  publish(publication);
  CHECK(contents_of("out") == "first second");
  CHECK(entries_of(".") == Strings{"out"});
}

TEST_CASE("pieces are found when the output's folder appears while they are written") {
  const test::Scratch scratch;
  const auto output = file_at("made/out");
  Publication publication{output, 7, 2, {write_lease(output, 7, 1, 0, {"a"})}};
  fs::create_directory("made");
  publication.winners.push_back(write_lease(output, 7, 2, 1, {"b"}));
  publish(publication);
  CHECK(contents_of("made/out") == "ab");
  CHECK(entries_of(".") == Strings{"made"});
  CHECK(entries_of("made") == Strings{"out"});
}

TEST_CASE("discarding leaves nothing, and may be repeated") {
  const test::Scratch scratch;
  stage(folder_at("a/b/out"), {"x", "y", "z"}, 9);
  for (int run = 0; run < 2; ++run) discard(folder_at("a/b/out"), 9);
  CHECK(entries_of(".").empty());
}

TEST_CASE("overwrite replaces only a regular file or a folder of parts") {
  const test::Scratch scratch;
  publish(stage(folder_at("parts"), {"x"}));
  test::write_text("thesis/chapter.txt", "years of work");
  test::write_text("nested/part-00000/notes", "");
  test::write_text("plain", "");
  REQUIRE(::mkfifo("pipe", 0600) == 0);
  fs::create_symlink("cycle", "cycle");
  CHECK(objection_to(folder_at("new/out")) == "no error");
  CHECK(objection_to(folder_at("parts", true)) == "no error");
  CHECK(objection_to(folder_at("plain", true)) == "no error");
  CHECK(contains(objection_to(folder_at("parts")), "--overwrite"));
  CHECK(contains(objection_to(file_at("thesis", true)), "holds \"chapter.txt\""));
  CHECK(contains(objection_to(folder_at("nested", true)), "holds \"part-00000\""));
  CHECK(contains(objection_to(file_at("pipe", true)), "is a pipe"));
  CHECK(contains(objection_to(file_at("plain/out")), "Not a directory"));
  CHECK(contains(objection_to(file_at("cycle", true)), "symbolic links"));
  CHECK(contains(objection_to(file_at("name/")), "cannot be the name"));
}

TEST_CASE("if one output is taken while the job runs, none is published") {
  const test::Scratch scratch;
  const std::vector publications{stage(file_at("a"), {"new"}, 1), stage(folder_at("b", true), {"new"}, 2)};
  test::write_text("b/notes", "mine");
  CHECK(contains(error_of([&] { commit(publications); }), "holds \"notes\""));
  CHECK_FALSE(fs::exists("a"));
  CHECK(contents_of("b/notes") == "mine");
}

TEST_CASE("outputs that overlap are refused") {
  const test::Scratch scratch;
  const std::vector publications{stage(file_at("out/x"), {"a"}, 1),
                                 stage(folder_at("./out", true), {"b"}, 2)};
  CHECK(contains(error_of([&] { commit(publications); }), "overlap"));
}

TEST_CASE("staged data that is lost fails the commit and spares the old output") {
  for (const auto& output : {file_at("out", true), folder_at("out", true)}) {
    const test::Scratch scratch;
    test::write_text("out", "old");
    const auto publication = stage(output, {"one", "two", "three"});
    fs::resize_file(first_piece_of('1'), 1);
    CHECK(contains(error_of([&] { publish(publication); }), "is gone"));
    discard(output, publication.token);
    CHECK(contains(error_of([&] { publish(publication); }), "is gone"));
    CHECK(contents_of("out") == "old");
  }
}

TEST_CASE("an old output of the same size does not pass for a finished commit") {
  const test::Scratch scratch;
  const auto output = file_at("out", true);
  publish(stage(output, {"old"}, 1));
  if (::listxattr("out", nullptr, 0) <= 0) return;  // This file system cannot tell the two apart.
  const auto publication = stage(output, {"new"}, 2);
  discard(output, publication.token);
  CHECK(contains(error_of([&] { publish(publication); }), "is gone"));
}

TEST_CASE("a large old output is freed, and leaves no name and no descriptor behind") {
  const test::Scratch scratch;
  for (const auto& output : {file_at("out", true), folder_at("out", true)}) {
    publish(stage(output, {"old\n"}));
    const char* file = output.kind == Output::Kind::dir ? "out/part-00000" : "out";
    fs::resize_file(file, 64 << 20);
    const Fd events(::inotify_init1(IN_CLOEXEC));
    REQUIRE(::inotify_add_watch(events.get(), file, IN_DELETE_SELF) >= 0);
    const auto descriptors = entries_of("/proc/self/fd");
    publish(stage(output, {"new\n"}));
    CHECK(entries_of(".") == Strings{"out"});
    CHECK(entries_of("/proc/self/fd") == descriptors);
    CHECK(contents_of(file) == "new\n");
    // The event comes once nothing holds the old file.
    pollfd freed{.fd = events.get(), .events = POLLIN};
    CHECK(::poll(&freed, 1, 30'000) == 1);
  }
}

TEST_CASE("an output that is a link stays one, and its target is written") {
  const test::Scratch scratch;
  fs::create_symlink("far/target", "link");
  publish(stage(file_at("link"), {"first"}));
  publish(stage(file_at("link", true), {"second"}));
  CHECK(fs::is_symlink("link"));
  CHECK(contents_of("far/target") == "second");
}

TEST_CASE("an output may replace its own input") {
  const test::Scratch scratch;
  test::write_text("data/part-00000", "a\n");
  test::write_text("data/part-00001", "b\n");
  const Input input{.patterns = {"data"}};
  const auto listing = list_input(input, {.tasks = 1}, 2);
  const auto publication = stage(folder_at("data", true), read_shares(input, listing));
  CHECK(read_shares(input, listing) == Strings{"a\nb\n"});
  publish(publication);
  CHECK(entries_of("data") == Strings{"_SUCCESS", "part-00000"});
  CHECK(contents_of("data/part-00000") == "a\nb\n");
}

TEST_CASE("modes follow the umask, and are never wider than those of what is replaced") {
  const test::Scratch scratch;
  const auto previous = ::umask(027);
  const auto mode_after = [](const Output& output) {
    publish(stage(output, {"x"}));
    return status_of(output.path).st_mode & 0777;
  };
  CHECK(mode_after(file_at("file")) == 0640);
  CHECK(mode_after(folder_at("folder")) == 0750);
  CHECK(mode_after(folder_at("file", true)) == 0750);
  fs::permissions("file", fs::perms::owner_all);
  fs::permissions("folder", fs::perms::owner_all);
  CHECK(mode_after(file_at("file", true)) == 0600);
  CHECK(mode_after(folder_at("folder", true)) == 0700);
  ::umask(previous);
}

}  // namespace
}  // namespace shoal::files
