#include "shoal/view.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>

#include "base/units.hpp"
#include "files/reader.hpp"
#include "helpers.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::files {
namespace {

using test::contains;
using test::error_of;

/// The reference: for each byte, `x` if it is visible and `.` if not.
using Mask = std::string;

struct Sample {
  Layout layout;
  Mask mask;
};

template <class Shown>
Mask mask_of(std::uint64_t elements, const Mask& element, Shown shown) {
  Mask mask;
  for (std::uint64_t i = 0; i < elements; ++i) mask += shown(i) ? element : Mask(element.size(), '.');
  return mask;
}

std::vector<Layout::Run> random_runs(std::mt19937& random, std::uint64_t extent) {
  std::vector<Layout::Run> runs;
  for (std::uint64_t at = random() % extent; at < extent; at += runs.back().length + random() % 4) {
    runs.push_back({at, 1 + random() % std::min<std::uint64_t>(extent - at, 3)});
  }
  return runs;
}

bool in_runs(const std::vector<Layout::Run>& runs, std::uint64_t index) {
  return std::ranges::any_of(runs, [&](Layout::Run run) { return index - run.offset < run.length; });
}

Sample random_layout(std::mt19937& random, std::uint64_t element_bytes, int depth) {
  if (depth == 0) return {Layout::bytes(element_bytes), Mask(element_bytes, 'x')};
  const auto [inner, mask] = random_layout(random, element_bytes, depth - 1);
  const std::uint64_t a = 1 + random() % 5;
  const std::uint64_t b = 1 + random() % 4;
  const std::uint64_t c = random() % b;
  switch (random() % 5) {
    case 0: {
      const auto runs = random_runs(random, a + b);
      return {Layout::tile(a + b, runs, inner),
              mask_of(a + b, mask, [&](auto i) { return in_runs(runs, i); })};
    }
    case 1:
      return {Layout::vector(a, c + 1, b, inner), mask_of(a * b, mask, [&](auto i) { return i % b <= c; })};
    case 2: {
      const std::array start{random() % a, c};
      const std::array count{1 + random() % (a - start[0]), 1 + random() % (b - c)};
      return {Layout::array_block(std::array{a, b}, start, count, inner), mask_of(a * b, mask, [&](auto i) {
                return i / b - start[0] < count[0] && i % b - start[1] < count[1];
              })};
    }
    case 3: {
      const std::uint64_t length = 1 + random() % 16;
      return {Layout::block_cyclic(length, a, c, b, inner),
              mask_of(length, mask, [&](auto i) { return i / a % b == c; })};
    }
    default: {
      const auto other = random_layout(random, element_bytes, depth - 1);
      const auto both = Mask(c, '.') + mask + Mask(a - 1, '.') + other.mask;
      const std::array fields{Layout::Field{c, inner},
                              Layout::Field{both.size() - other.mask.size(), other.layout}};
      return {Layout::record(both.size(), fields), both};
    }
  }
}

/// The offsets that a mask shows when it repeats from a displacement up to a size.
std::vector<std::uint64_t> shown_offsets(const Mask& mask, std::uint64_t displacement, std::uint64_t size) {
  std::vector<std::uint64_t> offsets;
  for (auto at = displacement; at < size; ++at) {
    if (mask[(at - displacement) % mask.size()] == 'x') offsets.push_back(at);
  }
  return offsets;
}

std::string picked(const std::string& bytes, std::span<const std::uint64_t> offsets) {
  std::string packed;
  for (const auto offset : offsets) packed += bytes[offset];
  return packed;
}

std::string random_letters(std::mt19937& random, std::size_t size) {
  return random_text(random, size, "abcdefghijklmnopqrstuvwxyz\r\n");
}

ViewSpec tiled(std::uint64_t extent, std::vector<Layout::Run> blocks, std::uint8_t element_bytes = 1) {
  return {.etype = Element{.bytes = element_bytes}, .extent = extent, .blocks = std::move(blocks)};
}

Input viewed(std::vector<ViewSpec> specs, bool one_a_task = false) {
  return {.patterns = {"in"}, .views = {std::move(specs), one_a_task}};
}

/// `Collector` marks the end of each task's stream.
std::string elements_of(const Strings& shares) {
  auto all = joined(shares);
  std::erase(all, '|');
  return all;
}

std::string npy_file(std::string_view type, std::string_view shape, std::string_view data,
                     bool fortran = false) {
  const auto header = std::string("{'descr': ")
                          .append(type)
                          .append(", 'fortran_order': ")
                          .append(fortran ? "True" : "False")
                          .append(", 'shape': ")
                          .append(shape)
                          .append(", }\n");
  return std::string("\x93NUMPY\x01") + '\0' + static_cast<char>(header.size()) + '\0' + header +
         std::string(data);
}

TEST_CASE("random nested layouts find, gather and scatter the bytes that the reference shows") {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto [layout, mask] =
        random_layout(random, 1 + random() % (seed % 8 == 0 ? 70 : 4), static_cast<int>(1 + seed % 3));
    const auto offsets = shown_offsets(mask, 0, mask.size());
    REQUIRE(layout.extent() == mask.size());
    REQUIRE(layout.size() == offsets.size());
    const auto probe = random() % (mask.size() + 2);
    CHECK(layout.visible_before(probe) == std::ranges::lower_bound(offsets, probe) - offsets.begin());
    if (offsets.empty()) continue;

    const auto first = seed % 2 * (random() % offsets.size());
    const auto chosen = std::span(offsets).subspan(first, 1 + random() % (offsets.size() - first));
    CHECK(layout.offset_of(first) == chosen.front());
    CHECK(mask.substr(chosen.front(), layout.run_at(first)) == Mask(layout.run_at(first), 'x'));

    const auto bytes = random_letters(random, mask.size());
    std::string packed(chosen.size(), '?');
    layout.gather(&bytes[chosen.front()], first, packed);
    CHECK(packed == picked(bytes, chosen));
    std::string spread(mask.size(), '?');
    std::string expected = spread;
    for (const auto offset : chosen) expected[offset] = bytes[offset];
    layout.scatter(packed, first, &spread[chosen.front()]);
    CHECK(spread == expected);
  }
}

TEST_CASE("a layout of a quadrillion tiles answers at once") {
  constexpr std::uint64_t tiles = 1'000'000'000'000'000;
  const auto layout = Layout::vector(tiles, 1, 6, Layout::bytes(8));
  CHECK(layout.size() == 8 * tiles);
  CHECK(layout.offset_of(layout.size() - 1) == 48 * (tiles - 1) + 7);
  CHECK(Layout::vector(tiles, 6, 6, Layout::bytes(8)).run_at(0) == 48 * tiles);
}

TEST_CASE("impossible layouts and views are refused") {
  const auto refusal = [](const ViewSpec& spec) { return error_of([&] { resolve(spec); }); };
  CHECK(contains(refusal(tiled(4, {{3, 2}})), "passes the extent of 4"));
  CHECK(contains(refusal(tiled(4, {{0, 2}, {1, 1}})), "not overlap"));
  CHECK(contains(refusal({.shape = {1ULL << 40, 1ULL << 40}, .count = {1, 1}}), "overflows"));
  CHECK(contains(refusal({.displacement = Layout::max_bytes, .tiles = 1}), "overflows"));
  CHECK(contains(refusal({.shape = {2, 2}, .start = {0}}), "2 dimensions"));
  CHECK(contains(error_of([] { Layout::block_cyclic(9, 2, 3, 3, Layout::bytes(1)); }), "no share 3"));
}

TEST_CASE("views are read and written at random positions as the reference does") {
  const test::Scratch scratch;
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const Element element{.bytes = static_cast<std::uint8_t>(1 << random() % 4)};
    const auto [tile, mask] = random_layout(random, element.bytes, static_cast<int>(1 + seed % 2));
    const View view{.displacement = random() % 9, .element = element, .tile = tile};
    auto size = view.displacement + random() % (seed % 10 == 0 ? 400'000 : 2000);
    auto offsets = shown_offsets(mask, view.displacement, size);
    for (; offsets.size() % element.bytes != 0; offsets.pop_back()) size = offsets.back();
    auto bytes = random_letters(random, size);
    test::write_text("in", bytes);

    const auto elements = offsets.size() / element.bytes;
    const auto position = random() % (elements + 1);
    const auto written = random_letters(random, random() % (elements - position + 1) * element.bytes);
    ViewWriter(std::string("in"), view).write_at(position, written);
    for (std::size_t i = 0; i < written.size(); ++i)
      bytes[offsets[position * element.bytes + i]] = written[i];
    REQUIRE((contents_of("in") == bytes));

    ViewReader reader("in", view);
    const auto visible = picked(bytes, offsets);
    CHECK(reader.size() == elements);
    std::string got(random() % (elements + 9) * element.bytes, '?');
    const auto expected = visible.substr(position * element.bytes, got.size());
    CHECK(reader.read_at(position, got) * element.bytes == expected.size());
    CHECK(got.starts_with(expected));
    std::string all;
    got.resize((1 + elements / 3) * element.bytes);
    while (const auto count = reader.read(got)) all.append(got, 0, count * element.bytes);
    CHECK((all == visible));
  }
}

TEST_CASE("writers with interleaved views fill one new file in any order") {
  const test::Scratch scratch;
  const auto share = [](std::uint64_t index) {
    return View{.tile = Layout::block_cyclic(3, 1, index, 3, Layout::bytes(1))};
  };
  for (const int index : {2, 0, 1}) {
    ViewWriter writer("out", share(index));
    writer.write(std::string(index == 0 ? 2 : 20, static_cast<char>('a' + index)));
    writer.write(std::string(index == 0 ? 18 : 0, 'a'));
    writer.sync();
  }
  CHECK(contents_of("out") == joined(Strings(20, "abc")));
  CHECK(contains(error_of([] { ViewWriter("out", {.tiles = 2}).write(std::string("xyz")); }),
                 "pass the view's end"));
}

TEST_CASE("tasks share out a random view under random splits as the reference does") {
  for (unsigned seed = 0; seed < 80; ++seed) {
    CAPTURE(seed);
    const test::Scratch scratch;
    std::mt19937 random(seed);
    const bool large = seed % 10 == 0;
    const std::uint8_t element_bytes = 1 << random() % 4;
    const std::uint64_t extent = 1 + random() % 7;
    auto spec =
        tiled(extent, seed % 20 == 0 ? std::vector<Layout::Run>{{0, extent}} : random_runs(random, extent),
              element_bytes);
    spec.displacement = random() % 9;
    const auto mask =
        mask_of(extent, Mask(element_bytes, 'x'), [&](auto i) { return in_runs(spec.blocks, i); });
    std::string expected;
    for (const char* name : {"in/a", "in/b"}) {
      const auto bytes =
          random_letters(random, *spec.displacement + element_bytes * (random() % (large ? 150'000 : 40)));
      test::write_text(name, bytes);
      expected += picked(bytes, shown_offsets(mask, *spec.displacement, bytes.size()));
    }
    auto input = viewed({spec});
    if (seed % 3 == 0) input.split = every(large ? 200'001 : 1 + random() % 20);
    const auto shares = read_shares(input, SplitGoal{.tasks = static_cast<std::uint32_t>(random() % 6)});
    CHECK((elements_of(shares) == expected));
    for (const auto& share : shares) CHECK((share.size() - 1) % element_bytes == 0);
  }
}

TEST_CASE("views that mix long runs and small pieces are read as the reference does") {
  const test::Scratch scratch;
  std::mt19937 random(1);
  const auto bytes = random_letters(random, 700'001);
  test::write_text("in", bytes);
  for (const auto& runs : {std::vector<Layout::Run>{{7, 50000}}, {{0, 50000}, {50001, 1}, {50003, 2}}}) {
    const auto mask = mask_of(60000, "x", [&](auto i) { return in_runs(runs, i); });
    CHECK((elements_of(read_shares(viewed({tiled(60000, runs)}), SplitGoal{.tasks = 3})) ==
           picked(bytes, shown_offsets(mask, 0, bytes.size()))));
  }
}

TEST_CASE("a file that does not fit its view is refused with the offset") {
  const test::Scratch scratch;
  test::write_text("in", "0123456789");
  const auto failure = [](const ViewSpec& spec) { return error_of([&] { read_whole(viewed({spec})); }); };
  CHECK(contains(failure(tiled(1, {{0, 1}}, 4)), "\"in\", at byte 8: the last element has only 2 of its 4"));
  CHECK(contains(failure({.shape = {3, 4}}), "\"in\" ends at byte 10, but the view needs 12"));
  CHECK(contains(failure({.displacement = 11}), "the view needs 11"));
  CHECK(failure(tiled(2, {{1, 1}}, 4)) == "no error");
}

TEST_CASE("a mapped file that shrinks while it is read fails the task") {
  class Shrinker final : public Collector {
    void put_bytes(std::string_view stream) override {
      std::filesystem::resize_file("in", 5);
      Collector::put_bytes(stream);
    }
  };
  const test::Scratch scratch;
  for (const auto& spec : {ViewSpec{}, tiled(2, {{0, 1}})}) {
    test::write_text("in", std::string(mib, 'x'));
    const auto input = viewed({spec});
    Reader reader(input, list_input(input, {.tasks = 1}, 2).bytes);
    Shrinker sink;
    CHECK(contains(error_of([&] { reader.read(0, sink); }), "the file changed from 1048576 to 5 bytes"));
  }
}

TEST_CASE("a .npy file supplies what its view leaves out") {
  const test::Scratch scratch;
  const auto read = [](const std::string& file, std::vector<ViewSpec> specs = {}) {
    test::write_text("a.npy", file);
    return elements_of(read_shares({.patterns = {"a.npy"}, .views = {std::move(specs)}}));
  };
  const ViewSpec second_row{.start = {1, 0}, .count = {1, 3}};
  CHECK(read(npy_file("'<i2'", "(2, 3)", "aabbccddeeff")) == "aabbccddeeff");
  CHECK(read(npy_file("'<i2'", "(2, 3)", "aabbccddeeff"), {second_row}) == "ddeeff");
  CHECK(read(npy_file("'<i2'", "(2, 3)", "aabbccddeeff", true), {second_row}) == "bbddff");
  CHECK(read(npy_file("'>f4'", "()", "abcd")) == "abcd");
  const Input input{.patterns = {"a.npy"}};
  CHECK(Reader(input, list_input(input, {}, 2).bytes).element(0) ==
        Element{Element::Kind::floating, 4, true});
  CHECK(read(npy_file("'|b1'", "(0,)", "")).empty());

  CHECK(
      contains(error_of([&] { read(npy_file("'<i2'", "(3,)", "aabb")); }), "array of 6 bytes, but 4 follow"));
  CHECK(contains(error_of([&] { read(npy_file("'<c8'", "(0,)", "")); }), "type is \"<c8\""));
  CHECK(contains(error_of([&] { read(npy_file("[('a', '<i2')]", "(0,)", "")); }), "a structure"));
  const auto whole = npy_file("'<i2'", "(1,)", "aa");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    CHECK(contains(error_of([&] { read(whole.substr(0, size)); }), "\"a.npy\", at byte"));
  }
}

TEST_CASE("a view that contradicts a .npy header is refused, unless the file is read as bytes") {
  const test::Scratch scratch;
  const auto file = npy_file("'<i2'", "(2,)", "aabb");
  test::write_text("a.npy", file);
  const auto read = [](const ViewSpec& spec, const std::string& format = "") {
    return elements_of(read_shares({.patterns = {"a.npy"}, .format = format, .views = {{spec}}}));
  };
  const auto refusal = [&](const ViewSpec& spec) { return error_of([&] { read(spec); }); };
  CHECK(contains(refusal({.displacement = 2}), "no element starts at byte 2"));
  CHECK(contains(refusal({.displacement = file.size() - 3}), "no element starts"));
  CHECK(contains(refusal({.etype = parse_etype("uint16")}), "holds int16, not uint16"));
  CHECK(contains(refusal({.big_endian = true}), "not big-endian int16"));
  CHECK(read({.displacement = file.size() - 2, .etype = parse_etype("int16"), .big_endian = false}) == "bb");
  CHECK(read({.displacement = 2}, "bytes") == file.substr(2));
}

TEST_CASE("a column of a trillion rows is compared with other views at once") {
  constexpr std::uint64_t rows = 1'000'000'000'000;
  const auto meets_column = [](const ViewSpec& other) {
    const std::array specs{ViewSpec{.shape = {2, rows, 2}, .count = {2, rows, 1}}, other};
    return contains(error_of([&] { require_disjoint(specs); }), "overlap");
  };
  CHECK_FALSE(meets_column(tiled(2, {{1, 1}})));
  CHECK_FALSE(meets_column({.shape = {3, rows, 4}, .start = {0, 0, 3}}));
  CHECK(meets_column(tiled(3, {{1, 1}})));
  CHECK(meets_column({.displacement = 4 * rows - 2}));
  CHECK_FALSE(meets_column({.displacement = 4 * rows - 1}));
}

TEST_CASE("views are found to overlap exactly when they share a byte") {
  for (unsigned seed = 0; seed < 6000; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    std::vector<ViewSpec> specs;
    std::vector<std::uint64_t> offsets;
    for (int i = 0; i < 2; ++i) {
      auto& spec = specs.emplace_back(tiled(2 + random() % 7, {}, 1 << random() % 2));
      spec.displacement = seed % 2 * (random() % 20);
      spec.blocks = {{random() % (spec.extent - 1), 1 + random() % 2}};
      if (random() % 3 == 0) spec.tiles = random() % 4;
      if (random() % 3 == 0) spec = {.shape = {4, 4}, .start = {random() % 3, random() % 3}, .count = {2, 2}};
      if (random() % 3 == 0) {
        spec = {.displacement = random() % 9, .etype = spec.etype};
        for (auto axes = 1 + random() % 3; axes > 0; --axes) {
          const auto size = spec.shape.emplace_back(1 + random() % 6);
          const auto start = spec.start.emplace_back(random() % size);
          spec.count.push_back(1 + random() % (size - start));
        }
      }
      const auto bytes = resolve(spec).whole();
      for (std::uint64_t visible = 0; visible < bytes.visible_before(600); ++visible)
        offsets.push_back(bytes.offset_of(visible));
    }
    std::ranges::sort(offsets);
    CHECK(contains(error_of([&] { require_disjoint(specs); }), "overlap") ==
          (std::ranges::adjacent_find(offsets) != offsets.end()));
  }
}

TEST_CASE("the commit interleaves what tasks wrote through random views") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    const test::Scratch scratch;
    std::mt19937 random(seed);
    const std::uint64_t extent = 3 + random() % 12;
    const std::uint64_t displacement = random() % 10'000;
    Output output{.kind = Output::Kind::file, .path = "out", .views = {.one_a_task = true}};
    Strings texts;
    std::string expected;
    for (const auto run : random_runs(random, extent)) {
      output.views.specs.emplace_back(tiled(extent, {run}, 2)).displacement = displacement;
      const auto& text =
          texts.emplace_back(random_letters(random, 2 * (random() % (seed % 4 == 0 ? 60'000 : 20))));
      for (std::size_t i = 0; i < text.size(); ++i) {
        const auto offset =
            displacement + 2 * (i / (2 * run.length) * extent + run.offset) + i % (2 * run.length);
        expected.resize(std::max(expected.size(), offset + 1));
        expected[offset] = text[i];
      }
    }
    const auto publication = stage(output, texts);
    // An attempt that was given up for lost.
    write_lease(output, publication.token, 99, 0, {"stale!"});
    publish(publication);
    CHECK((contents_of("out") == expected));
  }
}

TEST_CASE("tasks fill one output view in order, and must fit it") {
  const test::Scratch scratch;
  const ViewSpec middle{.etype = Element{.bytes = 2}, .shape = {2, 3}, .start = {0, 1}, .count = {2, 1}};
  const auto write = [&](const Strings& texts, std::uint64_t token) {
    return error_of([&] {
      publish(stage({.kind = Output::Kind::file, .path = "out", .views = {{middle}}}, texts, token));
    });
  };
  CHECK(contains(write({"aa"}, 1), "the tasks wrote 1 elements, but the view holds 2"));
  CHECK(contains(write({"aabb", "cc"}, 2), "wrote 3 elements"));
  CHECK(contains(write({"aa", "b", "b"}, 3), "task 1 wrote 1 bytes, which are not whole elements"));
  CHECK(write({"", "aa", "", "bb"}, 4) == "no error");
  CHECK(contents_of("out") == std::string("\0\0aa\0\0\0\0bb\0\0", 12));
}

}  // namespace
}  // namespace shoal::files
