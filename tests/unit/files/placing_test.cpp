#include <doctest/doctest.h>

#include <filesystem>

#include "files/writer.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"
#include "unit/files/helpers.hpp"

namespace shoal::files {

TEST_CASE("tasks that know their offsets make one file, in any order and whatever a stale attempt does") {
  std::mt19937 random(5);
  for (int round = 0; round < 24; ++round) {
    const test::Scratch scratch;
    const auto folder = scratch.path() / "made";
    Publication publication{{.kind = Output::Kind::file, .path = folder / "out"}, 7, 6};
    publication.first_attempts = round % 2 == 0;
    publication.offsets = {0};
    Strings texts;
    for (TaskIndex task = 0; task < publication.tasks; ++task) {
      const std::array<std::size_t, 4> sizes{0, 65'536, random() % 300, random() % 300'000};
      texts.push_back(random_text(random, sizes.at(random() % sizes.size()), "abc\n"));
      publication.offsets.push_back(publication.offsets.back() + texts.back().size());
    }
    Writer stale(publication.output, {}, 7, LeaseId{9}, publication.offsets);
    stale.begin_task(0);

    for (const TaskIndex first : {4, 0, 2}) {
      Writer writer(publication.output, {}, 7, LeaseId{first}, publication.offsets);
      for (const auto task : {first, first + 1}) {
        writer.begin_task(task);
        const auto cut = random() % (texts[task].size() + 1);
        writer.put_bytes(std::string_view(texts[task]).substr(0, cut));
        writer.put_bytes(std::string_view(texts[task]).substr(cut));
        CHECK(writer.end_task() == texts[task].size());
      }
      // Later writers then stage in another folder.
      if (round % 3 == 0) std::filesystem::create_directory(folder);
    }
    for (const TaskIndex first : {0, 2, 4}) {
      publication.winners.push_back(
          {{first, first + 2}, LeaseId{first}, texts[first].size() + texts[first + 1].size()});
    }
    publish(publication);
    if (!publication.first_attempts) {
      stale.put_bytes(std::string(texts[0].size(), 'x'));
      stale.end_task();
    }
    REQUIRE(contents_of(folder / "out") == joined(texts));
  }
}

TEST_CASE("a task whose size is not the one foretold fails") {
  const test::Scratch scratch;
  Writer writer({.kind = Output::Kind::file, .path = scratch.path() / "out"}, {}, 7, LeaseId{1}, {0, 4});
  writer.begin_task(0);
  CHECK(test::contains(test::error_of([&] { writer.put_bytes("12345"); }), "more"));
  writer.put_bytes("123");
  CHECK(test::contains(test::error_of([&] { writer.end_task(); }), "less"));
}

}  // namespace shoal::files
