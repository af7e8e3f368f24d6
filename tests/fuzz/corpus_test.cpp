#include <doctest/doctest.h>

#include "base/system.hpp"
#include "base/units.hpp"
#include "fuzz/target.hpp"
#include "support/scratch.hpp"

namespace shoal::fuzz {
namespace {

TEST_CASE("every seed is accepted, and every start of it is accepted or refused") {
  constexpr std::size_t cuts = 16;
  const test::Scratch scratch;
  for (const auto& [name, make] : targets) {
    const Target target = make();
    for (const Parser& parser : target) {
      REQUIRE_FALSE(parser.seeds.empty());
      for (int number = 0; const std::string& seed : parser.seeds) {
        const std::string which = name + '/' + parser.tag + std::to_string(++number);
        CAPTURE(which);
        CHECK(run(target, parser.tag + seed).value_or("accepted") == "accepted");
        for (std::size_t cut = 0; cut < cuts; ++cut)
          CHECK_NOTHROW(run(target, parser.tag + seed.substr(0, seed.size() * cut / cuts)));
      }
    }
  }
}

TEST_CASE("no past finding comes back") {
  const test::Scratch scratch;
  for (const std::string& name : test::entries_of(SHOAL_FINDINGS)) {
    const Target target = targets.at(name)();
    for (const auto& finding : std::filesystem::directory_iterator(SHOAL_FINDINGS "/" + name)) {
      CAPTURE(finding.path());
      CHECK_NOTHROW(run(target, read_file(finding.path(), mib)));
    }
  }
}

TEST_CASE("a broken property is no refusal") {
  CHECK_THROWS_WITH(run({{'a', [](Bytes) { require(false, "pigs fly"); }}}, "a"),
                    "it does not hold that pigs fly");
}

TEST_CASE("paths that leave the working folder are told apart") {
  CHECK(stays_near("in/**/*.csv"));
  for (const char* path : {"/**", "../../x", "${empty}/x", "a//b"}) CHECK_FALSE(stays_near(path));
  CHECK_FALSE(toml_stays_near(R"(a = [{ b = "\u002f" }])"));
}

}  // namespace
}  // namespace shoal::fuzz
