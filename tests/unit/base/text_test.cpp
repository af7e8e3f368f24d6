#include "base/text.hpp"

#include <doctest/doctest.h>

#include <vector>

namespace shoal {
namespace {

TEST_CASE("quoting escapes what a terminal would obey, and keeps any script") {
  CHECK(quote("") == R"("")");
  CHECK(quote("a \"b\"\n\x1b[2J") == R"("a \"b\"\n\x1b[2J")");
  CHECK(quote("données/データ") == "\"données/データ\"");
}

TEST_CASE("quoting shows each byte that is not UTF-8, and all that follows it") {
  CHECK(quote("caf\xe9.txt") == R"("caf\xe9.txt")");
  CHECK(quote("caf\xe9") == R"("caf\xe9")");
  CHECK(quote("\xf0\x9f") == R"("\xf0\x9f")");
}

TEST_CASE("a long text is cut") {
  CHECK(quote(std::string(300, 'x')).ends_with("x\""));
  CHECK(quote(std::string(5000, 'x')) == '"' + std::string(300, 'x') + "\"...");
}

TEST_CASE("printable text keeps tabs and line feeds, and no other control character") {
  CHECK(printable("a\tb\n\x1b[0m\r\x7f é") == "a\tb\n?[0m?? é");
  CHECK(printable("\xc2\x9bm \x9bm \xe9 ě") == "?m ?m \xe9 ě");
}

TEST_CASE("the nearest name is suggested, and otherwise all are listed") {
  const std::vector<std::string> known{"count", "command", "commands", "sort"};
  CHECK(suggest("cuont", known) == "; did you mean \"count\"?");
  CHECK(suggest("SORT", known) == "; did you mean \"sort\"?");
  CHECK(suggest("comand", known) == "; did you mean \"command\"?");
  CHECK(suggest("tally", known) == "; expected one of: count, command, commands, sort");
  CHECK(suggest("tally", {}).empty());
}

TEST_CASE("a suggestion stays short however many names are known") {
  const auto suggestion = suggest(std::string(100'000, 'x'), std::vector<std::string>(10'000, "name"));
  CHECK(suggestion.ends_with("name, ..."));
  CHECK(suggestion.size() < 200);
}

}  // namespace
}  // namespace shoal
