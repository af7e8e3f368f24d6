#include "job/toml.hpp"

#include <doctest/doctest.h>

#include "base/units.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::test {
namespace {

using job::TomlValue;

std::string syntax_error_of(std::string_view text) {
  return error_of([&] { TomlValue::parse(text, "a.toml"); });
}

TEST_CASE("TOML values keep their kinds, their lines and the order in which they were written") {
  const auto top = TomlValue::parse("z = 'text'\nm = 0.5\n\na = [1, 2]\nflag = true", "a.toml");
  CHECK(top.entries()[0].text() == "text");
  CHECK(top.entries()[1].number(0, 1) == 0.5);
  CHECK(top.at("m").scalar() == "0.5");
  CHECK(top.at("a").list()[1].integer(0, 9) == 2);
  CHECK(top.at("a").where().line == 4);
  CHECK(top.at("flag").boolean());
  CHECK(top.at("z").one_or_more().size() == 1);
  CHECK(top.find("absent") == nullptr);
}

TEST_CASE("a TOML value of the wrong kind or size is refused with its key, its value and its line") {
  const auto top = TomlValue::parse("\nn = 12\nsize = 'lots'\nf = nan", "a.toml");
  CHECK(error_of([&] { return top.at("n").text(); }) ==
        "\"n\" must be text in quotes, not 12\n  --> a.toml:2");
  CHECK(contains(error_of([&] { return top.at("n").integer(1, 10); }), "from 1 to 10, not 12"));
  CHECK(contains(error_of([&] { return top.at("f").number(0, 1); }), "not the fraction nan"));
  CHECK(error_of([&] { return top.at("size").parsed(parse_size); }).ends_with("a.toml:3"));
  CHECK(error_of([&] { return top.at("x"); }) == "the file has no \"x\"; add it\n  --> a.toml");
}

TEST_CASE("an unknown TOML key is refused with the nearest known one") {
  const auto top = TomlValue::parse("name = 1\nqueeu = 2", "a.toml");
  CHECK(error_of([&] { top.allow_keys({"name", "queue"}); }) ==
        "unknown key \"queeu\"; did you mean \"queue\"?\n  --> a.toml:2");
}

TEST_CASE("a TOML file saved on Windows reads the same, in text of several lines too") {
  const auto top =
      TomlValue::parse("\xEF\xBB\xBFx = '''\r\nset -e\r\nls'''\r\ny = \"\"\"a\r\nb\"\"\"\r\n", "a.toml");
  CHECK(top.at("x").text() == "set -e\nls");
  CHECK(top.at("y").text() == "a\nb");
}

TEST_CASE("a syntax error that an editor hides is named") {
  using namespace std::string_view_literals;
  CHECK(contains(syntax_error_of("a = 1\nname = “x”"), "curly quotes"));
  CHECK(contains(syntax_error_of("a = 1\nname = “x”"), "a.toml:2"));
  CHECK(contains(syntax_error_of("name\u00a0= 1"), "no-break space"));
  CHECK(contains(syntax_error_of("\xFF\xFEx\0=\0"sv), "UTF-16"));
  CHECK(contains(syntax_error_of("name = 'caf\xE9 au lait'"), "save the file as UTF-8"));
  CHECK(contains(syntax_error_of(R"(pattern = "\w+")"), "single quotes"));
  CHECK(contains(syntax_error_of(R"(name = "a\u0000b")"), "NUL"));
}

TEST_CASE("a common slip in TOML gets its remedy") {
  CHECK(contains(syntax_error_of("input = {\n  files = 'x'\n}"), "on one line"));
  CHECK(contains(syntax_error_of("rerun = False"), "in lower case"));
  CHECK(contains(syntax_error_of(R"(command = "echo "hi"")"), "between '''"));
  CHECK(contains(syntax_error_of("# old Mac\ra = 1\r"), "LF or CRLF"));
  for (const char* unquoted :
       {"name = words", "name = top", "name = index", "limit = 90s", "size = 1.5GiB"}) {
    INFO(syntax_error_of(unquoted));
    CHECK(contains(syntax_error_of(unquoted), "in quotes"));
  }
}

TEST_CASE("a plain decimal keeps the digits that were written") {
  const auto top = TomlValue::parse(
      "\xEF\xBB\xBFv = 3.10\r\nall = ['é€😀', 1.0,-0.50, {x=2.0}, 1e3, 1_0.50]# 7.0\nz=4.0", "a.toml");
  CHECK(top.at("v").scalar() == "3.10");
  CHECK(top.at("z").scalar() == "4.0");
  const auto all = top.at("all").list();
  CHECK(all[1].scalar() == "1.0");
  CHECK(all[2].scalar() == "-0.50");
  CHECK(all[3].at("x").scalar() == "2.0");
  CHECK(all[4].scalar() == "1000");
  CHECK(all[5].number(0, 20) == 10.5);
}

TEST_CASE("a TOML file over the limit is refused") {
  const Scratch scratch;
  write_text("big.toml", "name = 'more than ten bytes'");
  CHECK(contains(error_of([] { TomlValue::read("big.toml", 10); }), "big.toml"));
}

}  // namespace
}  // namespace shoal::test
