#include "files/reader.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/units.hpp"
#include "files/input_file.hpp"
#include "files/pipe_sink.hpp"
#include "files/prefetcher.hpp"
#include "helpers.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::files {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using test::contains;
using test::error_of;

/// The `lines` format, a byte at a time.
std::string reference_lines(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::string lines;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") lines += text[i];
  }
  if (!text.empty() && text.back() != '\n') lines += '\n';
  return lines;
}

/// Mostly short, and now and then several reads long, with lines to match.
std::string random_lines(std::mt19937& random, bool large) {
  std::string text = random() % 4 == 0 ? "\xef\xbb\xbf" : "";
  for (auto runs = random() % 4; runs > 0; --runs) {
    text += random_text(random, random() % (large ? 300'000 : 30), random() % 3 == 0 ? "ab\r" : "aé\r\n");
    if (random() % 8 == 0) text += "\n\xef\xbb\xbf";
  }
  return text;
}

std::string failure_of(const std::string& path, std::string_view bytes, Input input = {}) {
  test::write_text(path, bytes);
  input.patterns = {path};
  return error_of([&] { read_whole(input); });
}

std::string sample_of(const Input& input, std::uint32_t count) {
  Collector collector(input.records);
  Reader(input, list_input(input, {}, 2).bytes).sample(count, collector);
  return collector.bytes;
}

std::string numbered_lines(int count, int step = 1) {
  std::string text;
  for (int i = 0; i < count; i += step) text += fmt::format("{:07}\n", i);
  return text;
}

TEST_CASE("every line is read once at every split size") {
  const test::Scratch scratch;
  const std::string text = "\xef\xbb\xbfp\r\né€😀\r\n\r\n\r\r\nq\n\nr\r";
  test::write_text("in", text);
  for (std::uint64_t size = 1; size <= text.size() + 1; ++size) {
    const auto shares = read_shares({.patterns = {"in"}, .split = every(size)});
    CHECK(shares.size() == divide_up(text.size(), size));
    CHECK(joined(shares) == "p\né€😀\n\n\r\nq\n\nr\r\n");
  }
}

TEST_CASE("random files under random splits read as the reference does") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    const test::Scratch scratch;
    std::mt19937 random(seed);
    const bool large = seed % 15 == 0;
    std::string expected;
    for (auto name = 'a', last = static_cast<char>('a' + random() % 4); name <= last; ++name) {
      const auto text = random_lines(random, large);
      expected += reference_lines(text);
      if (const auto cut = random() % (text.size() + 1); random() % 4 == 0) {
        test::write_text(name + ".gz"s,
                         gzip_member(text.substr(0, cut)) + gzip_member(text.substr(cut), true));
      } else {
        test::write_text(name + ".txt"s, text);
      }
    }
    for (const auto split : {Split{}, Split{.rule = Split::Rule::file},
                             every(large ? 5000 + random() % 400'000 : 1 + random() % 20)}) {
      const SplitGoal goal{.tasks = static_cast<std::uint32_t>(random() % 2 * (random() % 9)),
                           .for_command = random() % 2 == 0};
      const auto shares = read_shares({.patterns = {"."}, .split = split}, goal);
      CHECK((joined(shares) == expected));
      if (goal.tasks != 0) CHECK(shares.size() == goal.tasks);
    }
  }
}

TEST_CASE("fixed-size records are read once and untouched under random splits") {
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    const test::Scratch scratch;
    std::mt19937 random(seed);
    const std::uint32_t size = 1 + random() % (seed % 10 == 0 ? 300'000 : 20);
    const auto text = random_text(random, size * (random() % 6), "\xff\xfe\r\n");
    test::write_text("a", text);
    test::write_text("b.gz", gzip_member(text));
    const Input input{{"."}, "fixed", {size, 1}, every(1 + size / 4 + random() % (3 * size))};
    CHECK((read_whole(input) == text + text));
  }
}

TEST_CASE("the bytes format gives each file untouched to a task of its own") {
  const test::Scratch scratch;
  const auto long_text = "\xff\xfe" + std::string(600'000, '\r');
  test::write_text("a.gz", "not\r\npacked");
  test::write_text("b", "");
  test::write_text("c", long_text);
  CHECK((read_shares({.patterns = {"."}, .format = "bytes"}) ==
         Strings{"not\r\npacked|", "|", long_text + "|"}));
}

TEST_CASE("a line that spans a hundred thousand splits goes to the first") {
  const test::Scratch scratch;
  const auto line = std::string(8'000'000, 'x') + "\n";
  test::write_text("in", line + "end");
  const auto shares = read_shares({.patterns = {"in"}, .split = every(80)});
  CHECK((shares.front() == line));
  CHECK((joined(shares) == line + "end\n"));
}

TEST_CASE("reading stops once the sink is satisfied") {
  const test::Scratch scratch;
  test::write_text("a", numbered_lines(200'000));
  test::write_text("b.gz", "never opened");
  const Input input{.patterns = {"."}};
  Collector collector;
  collector.enough_bytes = 1;
  Reader(input, list_input(input, {.tasks = 1}, 2).bytes).read(0, collector);
  CHECK(collector.bytes.starts_with("0000000\n"));
  CHECK(collector.bytes.size() <= 256 * kib);
}

TEST_CASE("text with wide characters is refused by name") {
  const test::Scratch scratch;
  CHECK(contains(failure_of("le", "\xff\xfeh\0\n\0"s), "\"le\", at byte 0: the text is UTF-16"));
  CHECK(contains(failure_of("be.gz", gzip_member("\xfe\xff\0h"s)), "UTF-16"));
  CHECK(contains(failure_of("bare", "n\0o\0 \0m\0a\0r\0k\0\n\0"s), "UTF-16LE"));
  CHECK(contains(failure_of("wide", "\xff\xfe\0\0h\0\0\0"s), "UTF-32"));
}

TEST_CASE("compressed data under a plain name is not read as lines") {
  const test::Scratch scratch;
  publish(stage({Output::Kind::file, "packed", false, Compression::zstd}, {"a\n"}));
  CHECK(contains(failure_of("a.zstd", contents_of("packed")), "if the name ends in .zst"));
  CHECK(contains(failure_of("a.txt", gzip_member("a\n")), "if the name ends in .gz"));
  CHECK(contains(failure_of("twice.gz", gzip_member(gzip_member("a\n"))),
                 "once unpacked, the data is compressed"));
}

TEST_CASE("foreign archives are not read as lines, whatever their names") {
  const test::Scratch scratch;
  CHECK(contains(failure_of("a.txt", "BZh91AY&SY\n"), "this is bzip2 data"));
  CHECK(contains(failure_of("a.txt", "\3757zXZ\0\n"s), "this is xz data"));
  CHECK(contains(failure_of("a.csv", "PK\3\4\n"), "this is zip data"));
  CHECK(contains(failure_of("a.jsonl", "\4\"M\x18\n"), "this is lz4 data"));
  CHECK(failure_of("a.txt", "BZh9 is how bzip2 starts\n") == "no error");
}

TEST_CASE("a zstd frame may have the largest window") {
  const test::Scratch scratch;
  // A window of 2 GiB, and one raw block.
  test::write_text("a.zst", "\x28\xb5\x2f\xfd\0\xa8\x19\0\0hi\n"s);
  CHECK(read_whole({.patterns = {"a.zst"}}) == "hi\n");
}

TEST_CASE("a partial last record fails with its offset") {
  const test::Scratch scratch;
  const Input fixed{.format = "fixed", .records = {4, 1}};
  CHECK(
      contains(failure_of("a", "0123456789", fixed), "at byte 8: the last record has only 2 of its 4 bytes"));
  CHECK(contains(failure_of("a.gz", gzip_member("0123456789"), fixed), "at byte 8: once unpacked, the last"));
}

TEST_CASE("a line over the limit is refused") {
  const test::Scratch scratch;
  test::write_text("in", "a\n");
  fs::resize_file("in", 2 * max_record_bytes);
  const Input input{.patterns = {"in"}, .split = every(mib)};
  CHECK(contains(error_of([&] { read_whole(input); }), "a line is over the limit of 256 MiB"));
}

TEST_CASE("a file that changes after it was listed fails the task") {
  const test::Scratch scratch;
  const Input input{.patterns = {"in"}};
  const auto failure_after = [&](auto change) {
    test::write_text("in", "one\ntwo\n");
    const auto listing = list_input(input, {}, 2);
    change(fs::last_write_time("in"));
    return error_of([&] { read_shares(input, listing); });
  };
  CHECK(contains(failure_after([](auto) { fs::resize_file("in", 4); }),
                 "at byte 4: the file changed from 8 to 4"));
  CHECK(contains(failure_after([](auto) { fs::resize_file("in", 9); }), "from 8 to 9"));
  CHECK(contains(failure_after([](auto time) { fs::last_write_time("in", ++time); }), "the file changed"));
  CHECK(contains(failure_after([](auto) { fs::remove("in"); }), "cannot read \"in\""));
  CHECK(contains(failure_after([](auto time) {
                   test::write_text("new", "ONE\nTWO\n");
                   fs::last_write_time("new", time);
                   fs::rename("new", "in");
                 }),
                 "was replaced"));
}

TEST_CASE("a sink that splices gets the same bytes, and the last of a file only as copies") {
  struct Splicer final : Collector, PipeSink {
    std::size_t splice(int fd, std::optional<std::uint64_t> offset, std::size_t count) override {
      std::string taken(std::min(count, most_bytes), '\0');
      read_at(fd, taken, offset.value_or(0), "cannot splice");
      bytes += taken;
      spliced_end = bytes.size();
      return taken.size();
    }
    std::size_t most_bytes = 0;
    std::size_t spliced_end = 0;
  };
  const test::Scratch scratch;
  const auto text = "\xef\xbb\xbf" + numbered_lines(100'000) + "a\r\n" + numbered_lines(400'000) + "last";
  test::write_text("a", "small\n");
  test::write_text("b", text);
  const Input input{.patterns = {"."}};
  for (const std::size_t most_bytes : {std::size_t{1001}, mib}) {
    Splicer sink;
    sink.most_bytes = most_bytes;
    Reader(input, list_input(input, {.tasks = 1}, 2).bytes).read(0, sink);
    CHECK((sink.bytes == "small\n" + reference_lines(text)));
    CHECK(sink.spliced_end > mib);
    CHECK(sink.bytes.size() - sink.spliced_end > mib);
  }
}

TEST_CASE("small files are fetched ahead only once one has come from the disk") {
  const test::Scratch scratch;
  for (int i = 0; i < 192; ++i) test::write_text(fmt::format("{:03}", i), "line\n");
  const FileList list(list_input({.patterns = {"."}}, {}, 2).bytes);
  for (const std::uint32_t index : {0, 100, 170}) {
    const Fd file = Opener().open(list[index].path);
    ::fdatasync(file.get());
    ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  }
  const auto comes_from_disk = [&](std::uint32_t index) {
    std::array<rusage, 2> usage{};
    ::getrusage(RUSAGE_THREAD, &usage.front());
    CHECK(contents_of(list[index].path) == "line\n");
    ::getrusage(RUSAGE_THREAD, &usage.back());
    return usage.back().ru_inblock != usage.front().ru_inblock;
  };
  if (!comes_from_disk(0)) {
    MESSAGE("skipped: this file system keeps its files in memory");
    return;
  }
  Prefetcher prefetcher(list, {0, list.size()});
  for (std::uint32_t i = 0; i <= 64; ++i) prefetcher.reach(i);
  CHECK(comes_from_disk(100));
  for (std::uint32_t i = 65; i <= 128; ++i) prefetcher.reach(i);
  CHECK_FALSE(comes_from_disk(170));
}

TEST_CASE("a large archive is read whole, and its faults are found far into it") {
  const test::Scratch scratch;
  const auto text = numbered_lines(700'000);
  const auto archive = gzip_member(text);
  test::write_text("whole.gz", archive + archive);
  CHECK((read_whole({.patterns = {"whole.gz"}}) == text + text));
  CHECK(contains(failure_of("cut.gz", archive.substr(0, 5 * mib)), "the gzip data is cut short"));
  CHECK(contains(failure_of("nul.csv.gz", gzip_member(text + '\0' + text)), "in line 700001, a NUL byte"));
}

TEST_CASE("an archive that is cut or damaged anywhere never gives a wrong result") {
  const test::Scratch scratch;
  const auto text = numbered_lines(60);
  for (const std::string name : {"in.gz", "in.zst"}) {
    publish(stage({.kind = Output::Kind::file, .path = name}, {text}));
    const auto member = contents_of(name);
    const auto archive = member + member;
    for (std::size_t offset = 0; offset < archive.size(); ++offset) {
      CAPTURE(offset);
      if (offset != member.size())
        CHECK(contains(failure_of(name, archive.substr(0, offset)), name + "\", at byte"));
      auto damaged = archive;
      damaged[offset] = static_cast<char>(damaged[offset] ^ 0x10);
      if (failure_of(name, damaged) == "no error") CHECK(read_whole({.patterns = {name}}) == text + text);
    }
  }
}

TEST_CASE("gzip data that fails in its last bytes is blamed at a place in the file") {
  using namespace std::string_literals;
  const test::Scratch scratch;
  const auto archive = gzip_member("").substr(0, 10) + "B\xf4\n\0\0\xb9\x8a\x42\xf4\n\0\0r1\0@"s;
  CHECK(contains(failure_of("in.gz", archive), "at byte 10: cannot unpack"));
}

TEST_CASE("only zeros may follow the last gzip member") {
  const test::Scratch scratch;
  const auto member = gzip_member("a\n");
  const std::string zeros(600'000, '\0');
  CHECK(failure_of("padded.gz", member + zeros) == "no error");
  CHECK(contains(failure_of("trailing.gz", member + "junk"), "no gzip header"));
  CHECK(contains(failure_of("wiped.gz", member + zeros + member), "no gzip header"));
  CHECK(contains(failure_of("zeros.gz", zeros), "holds no gzip data"));
}

TEST_CASE("samples are spread evenly over all files") {
  const test::Scratch scratch;
  const auto text = numbered_lines(10'000);
  test::write_text("plain/a", text.substr(0, 8 * 2505));
  test::write_text("plain/b", text.substr(8 * 2505));
  CHECK(sample_of({.patterns = {"plain"}}, 100) == numbered_lines(10'000, 100));
  CHECK(sample_of({{"plain"}, "fixed", {8, 8}}, 100) == numbered_lines(10'000, 100));
  CHECK((sample_of({.patterns = {"plain"}}, 1'000'000) == text));
}

TEST_CASE("compressed files and files of one record are sampled too") {
  const test::Scratch scratch;
  publish(stage({.kind = Output::Kind::file, .path = "in.zst"}, {numbered_lines(10'000)}));
  const auto count = std::ranges::count(sample_of({.patterns = {"in.zst"}}, 100), '\n');
  CHECK((count >= 95 && count <= 100));
  for (int i = 0; i < 100; ++i) test::write_text(fmt::format("many/{}", i), "one record\n");
  CHECK(std::ranges::count(sample_of({.patterns = {"many"}}, 7), '\n') == 7);
}

}  // namespace
}  // namespace shoal::files
