#include "shoal/collective_view.hpp"

#include <doctest/doctest.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <random>

#include "base/system.hpp"
#include "base/units.hpp"
#include "shoal/run_ranks.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::test {
namespace {

constexpr Element word{.bytes = 8};

std::string random_bytes(std::mt19937_64& random, std::size_t size) {
  std::string bytes(round_up(size, 8), '\0');
  for (std::size_t at = 0; at < size; at += 8) *reinterpret_cast<std::uint64_t*>(&bytes[at]) = random();
  return bytes.substr(0, size);
}

/// `length` of every `stride` words, from word `offset` on.
View strided(std::uint64_t offset, std::uint64_t length, std::uint64_t stride) {
  return {.displacement = 8 * offset,
          .element = word,
          .tile = Layout::vector(1, length, stride, Layout::bytes(8))};
}

/// One view a rank. They interleave, leave holes, overlap, nest or lie far apart.
std::vector<View> views_of_kind(int kind, Rank ranks) {
  std::vector<View> views;
  for (std::uint64_t rank = 0; rank < ranks; ++rank) {
    const Layout row = Layout::block_cyclic(250, 7, rank, ranks, Layout::bytes(8));
    const std::array kinds{strided(rank, 1, ranks),
                           strided(rank + 1, 1, 2 * ranks + 4),
                           strided(rank, 3, ranks + 3),
                           strided(rank * 5000, 5000, ranks * 5000),
                           strided(rank * 100, 2, 30'000),
                           strided(rank * 90'001, 1, 1),
                           View{.displacement = 3,
                                .element = word,
                                .tile = Layout::tile(9, std::array<Layout::Run, 2>{{{0, 2}, {5, 3}}}, row)}};
    views.push_back(kinds.at(kind));
  }
  return views;
}

constexpr int view_kinds = 7;
constexpr std::uint64_t viewed_bytes = 7 * mib / 2;

/// The write calls of this thread so far.
std::uint64_t write_calls() {
  std::ifstream counters("/proc/thread-self/io");
  std::string name;
  std::uint64_t count = 0;
  while (counters >> name >> count && name != "syscw:") continue;
  return count;
}

TEST_CASE("a collective write leaves what the ranks' own writes would, one after another") {
  const Scratch scratch;
  std::mt19937_64 random(10);
  for (const Rank ranks : {1, 2, 3}) {
    for (int kind = 0; kind < view_kinds; ++kind) {
      const auto views = views_of_kind(kind, ranks);
      const std::string old = random_bytes(random, random() % 3 * viewed_bytes * 2 / 3);
      write_text("together", old);
      write_text("apart", old);
      std::vector<std::string> data;
      for (const View& view : views) {
        data.push_back(
            random_bytes(random, view.whole().visible_before(viewed_bytes - random() % mib) / 8 * 8));
        ViewWriter("apart", view).write_at(2, data.back());
      }
      const RankOptions options{.places = kind == 1 && ranks == 3 ? std::vector<std::uint32_t>{0, 1, 1}
                                                                  : std::vector<std::uint32_t>{}};
      run_ranks(
          ranks,
          [&](Group& group) {
            CollectiveWriter(group, "together", views[group.rank()]).write_at(2, data[group.rank()]);
          },
          options);
      CHECK_MESSAGE((read_file("together", gib) == read_file("apart", gib)), "kind ", kind, ", ranks ",
                    ranks);
    }
  }
}

TEST_CASE("collective reads give what each rank's own would, in calls of any size") {
  const Scratch scratch;
  std::mt19937_64 random(11);
  const std::string content = random_bytes(random, viewed_bytes + 3);
  for (int kind = 0; kind < view_kinds; ++kind) {
    write_text("file", content.substr(0, viewed_bytes + views_of_kind(kind, 1)[0].displacement % 8));
    for (const Rank ranks : {1, 2, 5}) {
      run_ranks(ranks, [&](Group& group) {
        const View view = views_of_kind(kind, ranks)[group.rank()];
        CollectiveReader together(group, "file", view);
        ViewReader alone("file", view);
        CHECK(together.size() == alone.size());
        for (const std::size_t bytes : {std::uint64_t{group.rank()} * 20, 300 * kib, viewed_bytes, kib}) {
          std::string found(bytes, '\0');
          std::string expected = found;
          CHECK(together.read(found) == alone.read(expected));
          CHECK_MESSAGE((found == expected), "kind ", kind, ", ranks ", ranks);
        }
      });
    }
  }
}

TEST_CASE("a hundred thousand small pieces reach the file in a few requests") {
  const Scratch scratch;
  run_ranks(2, [](Group& group) {
    CollectiveWriter writer(group, "file", strided(3 * group.rank(), 1, 6));
    const std::uint64_t before = write_calls();
    writer.write(std::string(8 * 50'000, 'x'));
    CHECK(write_calls() - before <= 20);
    writer.write(std::string(8 * group.rank(), 'y'));
    writer.sync();
  });
  const std::string written = read_file("file", gib);
  CHECK(written.substr(48 * 50'000 - 24) ==
        std::string(8, 'x') + std::string(40, '\0') + std::string(8, 'y'));
}

TEST_CASE("pieces that lie a terabyte apart cost no more than near ones") {
  const Scratch scratch;
  run_ranks(2, [](Group& group) {
    const View view = strided(group.rank(), 1, std::uint64_t{1} << 37);
    const std::string written(16, static_cast<char>('a' + group.rank()));
    CollectiveWriter(group, "file", view).write(written);
    std::string found(16, '\0');
    CHECK(CollectiveReader(group, "file", view).read(found) == 2);
    CHECK(found == written);
  });
}

TEST_CASE("one rank's wrong write or missing file fails the gang with its cause") {
  const Scratch scratch;
  const auto error = [](const std::function<void(Group&)>& body) {
    return error_of([&] { run_ranks(3, body); });
  };
  CHECK(contains(
      error([](Group& group) {
        CollectiveWriter(group, "file", {.element = word}).write(std::string(group.rank() == 1 ? 7 : 8, 'x'));
      }),
      "not whole elements"));
  CHECK(contains(
      error([](Group& group) { CollectiveReader(group, group.rank() == 2 ? "absent" : "file", {}); }),
      "absent"));
}

TEST_CASE("ranks that name different files get an error that names them, before any file is made") {
  const Scratch scratch;
  const auto message = error_of([] {
    run_ranks(3, [](Group& group) { CollectiveWriter(group, group.rank() == 2 ? "b" : "a", {}).write("x"); });
  });
  CHECK(contains(message, R"(ranks 0 and 2 disagree on a file: rank 0 writes "a", and rank 2 writes "b")"));
  CHECK_FALSE(std::filesystem::exists("a"));
  CHECK_FALSE(std::filesystem::exists("b"));
}

TEST_CASE("ranks may spell a file's path in different ways") {
  const Scratch scratch;
  const std::array<std::string, 3> paths{"file", "./file", std::filesystem::absolute("file")};
  run_ranks(3, [&](Group& group) {
    CollectiveWriter(group, paths.at(group.rank()), {}).write_at(group.rank(), std::to_string(group.rank()));
  });
  CHECK(read_file("file", kib) == "012");
}

TEST_CASE("ranks do not mix reading with writing, or one writer with another") {
  const Scratch scratch;
  const auto error = [](const std::function<void(Group&)>& body) {
    return error_of([&] { run_ranks(2, body); });
  };
  CHECK(contains(error([](Group& group) {
                   std::array writers{CollectiveWriter(group, "a", {}), CollectiveWriter(group, "b", {})};
                   writers.at(group.rank()).write("x");
                 }),
                 "ranks 0 and 1 disagree on a file: they are not at the same reader or writer"));
  CHECK(contains(error([](Group& group) {
                   group.rank() == 0 ? void(CollectiveWriter(group, "a", {}))
                                     : void(CollectiveReader(group, "a", {}));
                 }),
                 R"(rank 0 writes "a", and rank 1 reads "a")"));
}

}  // namespace
}  // namespace shoal::test
