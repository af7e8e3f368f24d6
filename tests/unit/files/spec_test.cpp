#include <capnp/message.h>
#include <doctest/doctest.h>

#include "files/codec.hpp"
#include "files/formats.hpp"
#include "files/names.hpp"
#include "helpers.hpp"
#include "support/errors.hpp"

namespace shoal::files {
namespace {

using test::contains;
using test::error_of;

template <class Message, class Value>
Value round_trip(const Value& value) {
  capnp::MallocMessageBuilder message;
  encode(value, message.initRoot<Message>());
  return decode(message.getRoot<Message>().asReader());
}

TEST_CASE("inputs, goals and outputs survive encoding") {
  const ViewSpec view{1, Element{Element::Kind::floating, 4}, true, 6, {{1, 2}}, 3, {4, 5}, {0, 1}, {2, 3}};
  for (const Input& input :
       {Input{.patterns = {"a", "b/*"}}, Input{.format = "lines", .split = {.rule = Split::Rule::file}},
        Input{.format = "fixed", .records = {100, 10}, .split = every(5)},
        Input{.options = {{"skip", "1"}}, .views = {{view, {}}, true}}}) {
    CHECK(round_trip<msg::FileInput>(input) == input);
  }
  const SplitGoal goal{.tasks = 3, .for_command = true};
  CHECK(round_trip<msg::SplitGoal>(goal) == goal);
  for (const Output& output :
       {Output{.path = "out"}, Output{Output::Kind::file, "o", true, Compression::zstd, true, {{view}}}}) {
    CHECK(round_trip<msg::FileOutput>(output) == output);
  }
}

TEST_CASE("an impossible input is refused when it is decoded") {
  const auto refusal = [](const Input& input) {
    return error_of([&] { round_trip<msg::FileInput>(input); });
  };
  CHECK(contains(refusal({.split = every(0)}), "at least 1 byte"));
  CHECK(contains(refusal({.format = "fixed", .records = {4, 5}}), "impossible"));
  CHECK(contains(refusal({.views = {std::vector<ViewSpec>(2)}}), "2 views"));
  CHECK(contains(refusal({.views = {{{.etype = Element{.bytes = 3}}}}}), "3 bytes"));
}

TEST_CASE("an unknown format suggests the nearest one") {
  CHECK(parse_compression(name_of(Compression::zstd)) == Compression::zstd);
  CHECK(contains(error_of([] { find_format("line", built_in_formats()); }), "did you mean \"lines\""));
}

TEST_CASE("parts sort in task order however many there are") {
  CHECK(part_name(99'999, 100'000, Compression::none) == "part-99999");
  CHECK(part_name(99'999, 100'001, Compression::gzip) == "part-099999.gz");
  CHECK(is_part_name("part-099999.gz"));
  CHECK_FALSE(is_part_name("part-1"));
  CHECK_FALSE(is_part_name("part-00001.txt"));
}

}  // namespace
}  // namespace shoal::files
