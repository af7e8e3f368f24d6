#include "resources/resources.hpp"

#include <doctest/doctest.h>

#include "base/units.hpp"
#include "resources/config.hpp"
#include "resources/shares.hpp"
#include "resources/type_table.hpp"
#include "support/errors.hpp"

namespace shoal {
namespace {

using test::contains;
using test::error_of;

TEST_CASE("fractions add up exactly") {
  CHECK(parse_amount("cpu", "0.1") + parse_amount("cpu", "0.2") + parse_amount("cpu", "0.7") == whole_unit);
  for (int step = 1; step < 100; ++step) {
    CHECK(parse_amount("cpu", (step < 10 ? "0.0" : "0.") + std::to_string(step)) == 100 * step);
  }
}

TEST_CASE("an amount too small to represent is rounded up") {
  CHECK(parse_amount("cpu", "1e-9") == 1);
  CHECK(parse_amount("memory", "0.1") == 1);
}

TEST_CASE("a bad amount or name is quoted") {
  for (const char* text : {"-1", "nan", "1e99", "two", ""}) {
    CHECK(contains(error_of([&] { parse_amount("gpu", text); }), '"' + std::string(text) + '"'));
  }
  CHECK(contains(error_of([] { parse_amount("my gpu", "1"); }), "not a resource name"));
}

TEST_CASE("a charge is the profile, then what is stated, rounded up to the increments") {
  const ClusterConfig config{.profiles = {{"large", {{"cpu", 4 * whole_unit}, {"memory", 3 * gib}}}},
                             .increments = {{"memory", 2 * gib}}};
  CHECK(charge_for(config, "", {}) == NamedResources{{"cpu", whole_unit}});
  CHECK(charge_for(config, "large", {{"cpu", 1}, {"gpu", 0}}) ==
        NamedResources{{"cpu", 1}, {"memory", 4 * gib}});
  CHECK(contains(error_of([&] { charge_for(config, "lagre", {}); }), "did you mean \"large\""));
}

TEST_CASE("a seventeenth type is refused, and takes no others in with it") {
  TypeTable table;
  for (char name = 'a'; name < 'a' + 13; ++name) table.enter({{std::string(1, name), 1}});
  CHECK(contains(error_of([&] { table.enter({{"x", 1}, {"y", 1}}); }), "at most 16 types"));
  CHECK_FALSE(table.lookup({{"x", 1}}));
  CHECK(table.named(table.enter({{"y", 7}})) == NamedResources{{"y", 7}});
}

TEST_CASE("arithmetic covers every type") {
  for (ResourceType type = 0; type < max_resource_types; ++type) {
    const Resources one = Resources{}.with(type, 3);
    Resources total = one;
    total.add(one, one.types());
    CHECK(total == one * 2);
    CHECK(one.fits_in(total));
    CHECK_FALSE(total.fits_in(one));
    CHECK(total.beyond(one) == 1U << type);
    CHECK(times_fitting(one, total.with(type, 8), 100) == 2);
    CHECK(ShareScale(total).dominant(one) == doctest::Approx(0.5));
    total.subtract(one, one.types());
    CHECK(total == one);
  }
}

}  // namespace
}  // namespace shoal
