#include "base/units.hpp"

#include <doctest/doctest.h>

#include "base/error.hpp"
#include "support/errors.hpp"

namespace shoal {
namespace {

using namespace std::chrono_literals;

TEST_CASE("sizes are read in binary and decimal units, in either case") {
  CHECK(parse_size("0") == 0);
  CHECK(parse_size("4096") == 4096);
  CHECK(parse_size("64MiB") == 64 * mib);
  CHECK(parse_size("2g") == 2 * gib);
  CHECK(parse_size("1.5 GB") == 1'500'000'000);
  CHECK(parse_size("1tib") == kib * gib);
  CHECK(parse_size("0.1KiB") == 103);
}

TEST_CASE("a decimal fraction that gives a whole number is not rounded up") {
  int wrong = 0;
  for (std::uint64_t thousandths = 0; thousandths < 20'000; ++thousandths) {
    const auto number = fmt::format("{}.{:03}", thousandths / 1000, thousandths % 1000);
    wrong += parse_size(number + "kB") != thousandths;
    wrong += parse_size(number + "GB") != thousandths * 1'000'000;
    wrong += parse_duration(number + "s") != std::chrono::milliseconds(thousandths);
  }
  CHECK(wrong == 0);
}

TEST_CASE("what is not a size is quoted in the refusal") {
  for (const std::string text :
       {"", "lots", "MiB", "-1", "1,5GiB", "1e3", "inf", "nan", "3 bits", "9999999TiB"}) {
    CHECK(test::error_of([&] { parse_size(text); }).starts_with('"' + text + "\" is not a size"));
  }
}

TEST_CASE("a duration needs its unit") {
  CHECK((parse_duration("500ms") == 500ms));
  CHECK((parse_duration("1.5m") == 90s));
  CHECK((parse_duration("5 min") == 5min));
  CHECK((parse_duration("1d") == 24h));
  for (const std::string text : {"90", "s", "-1s", "1h30m", "999999d"}) {
    CHECK(test::error_of([&] { parse_duration(text); }).starts_with('"' + text + "\" is not a duration"));
  }
}

TEST_CASE("sizes and durations are shown in the unit that suits them") {
  CHECK(format_size(0) == "0 B");
  CHECK(format_size(1023) == "1023 B");
  CHECK(format_size(3 * gib / 2) == "1.5 GiB");
  CHECK(format_size(~std::uint64_t{0}) == "16 EiB");
  CHECK(format_duration(12ms) == "12 ms");
  CHECK(format_duration(1500ms) == "1.5 s");
  CHECK(format_duration(125s) == "2 min 5 s");
  CHECK(format_duration(125min) == "2 h 5 min");
}

TEST_CASE("dividing up does not overflow") {
  CHECK(divide_up(0, 8) == 0);
  CHECK(round_up(9, 8) == 16);
  CHECK(divide_up(~std::uint64_t{0}, 2) == std::uint64_t{1} << 63);
}

}  // namespace
}  // namespace shoal
