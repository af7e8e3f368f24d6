#include <doctest/doctest.h>

#include "job/cluster_config.hpp"
#include "job/job_file.hpp"
#include "job/names.hpp"
#include "job/toml_limits.hpp"
#include "jobs.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"
#include "support/texts.hpp"

namespace shoal::test {
namespace {

std::string toml_refusal(const std::string& text) {
  return error_of([&] { job::TomlValue::parse(text, "a.toml"); });
}

std::string config_refusal(const std::string& text) {
  return error_of([&] { job::cluster_config_from(job::TomlValue::parse(text, "cluster.toml")); });
}

TEST_CASE("TOML that is nested too deeply is refused with its line") {
  const std::string too_deep = "the TOML is nested more than 16 deep\n  --> a.toml:2";
  CHECK(toml_refusal("\n" + numbered(15, "a.") + "a = 1.5") == "no error");
  CHECK(toml_refusal("\n" + numbered(16, "a.") + "a = 1") == too_deep);
  CHECK(toml_refusal("\n[" + numbered(200'000, "'a' . ") + "a]") == too_deep);
  CHECK(toml_refusal("\na = " + numbered(16, "[") + numbered(16, "]")) == "no error");
  CHECK(toml_refusal("\na = " + numbered(17, "[")) == too_deep);
  CHECK(toml_refusal("\na = " + numbered(200'000, "{ a = ")) == too_deep);
}

TEST_CASE("what lies in texts and comments is no nesting, and what follows them is") {
  const std::string marks = numbered(20, "[.{");
  for (const std::string& line : {"# '" + marks, "a = '" + marks + "\\'", R"(a = "\")" + marks + '"',
                                  "a = '''\n'" + marks + "''''", R"(a = """\""")" + marks + R"(""""")"}) {
    CAPTURE(line);
    CHECK(toml_refusal(line) == "no error");
    CHECK(contains(toml_refusal(line + "\nb = " + numbered(17, "[")), "nested more than"));
  }
  CHECK(contains(toml_refusal("a = 'open\nb = '" + marks + "'"), "not valid TOML"));
}

TEST_CASE("TOML with too many values is refused, and a long key is not copied for each") {
  CHECK(
      contains(toml_refusal("a = [" + numbered(job::max_toml_items, "1,") + "]"), "more than 2000000 keys"));
  const auto top = job::TomlValue::parse(std::string(1000, 'k') + " = [1]", "a.toml");
  CHECK(top.entries()[0].key().size() == 1000);
  CHECK(top.entries()[0].list()[0].key().size() == job::inherited_key_bytes);
}

TEST_CASE("a job past a limit is refused by that limit") {
  CHECK(contains(refusal_of(std::string(job::max_job_file_bytes + 1, '\n')), "16 MiB"));
  const auto stage_refusal = [](const std::string& keys) {
    return refusal_of(stages({"name='a'; " + keys}));
  };
  CHECK(contains(stage_refusal("command='ls'; tasks=1000000001"), "from 1 to 1000000000"));
  CHECK(contains(stage_refusal("command='ls'; retries=1001"), "from 0 to 1000"));
  CHECK(contains(stage_refusal("command='ls'; gang=true; tasks=4097"), "4096"));
  CHECK(contains(stage_refusal("sql='SELECT 1'; tasks=4097"), "4096 tasks"));
  CHECK(contains(stage_refusal("command='ls'; input={files='" + numbered(1366, "**/") + "'}"),
                 "less than 4096 bytes"));
  CHECK(contains(stage_refusal("command='ls'; input={files='a', views=[" + numbered(10'001, "{ },") + "]}"),
                 "1 to 10000 views"));
  CHECK(contains(refusal_of(numbered(7143, "[[stage]]\nname='q{}'\nsql='SELECT 1'\n")),
                 "100000 physical stages"));
  CHECK(contains(refusal_of(numbered(10'001,
                                     "[[stage]]\nname='p{}'\ncommand='cat'\n"
                                     "input={files='a', format='parquet'}\n")),
                 "20000 stages, counting each input"));
}

TEST_CASE("a name is a short line of text, and any file's name gives one") {
  CHECK(job::fits_as_name("café <b> ☃"));
  for (const char* name : {"a\tb", "a\n", "\x7f", "\u0085", "\xe9", "\uFFFF"})
    CHECK_FALSE(job::fits_as_name(name));
  CHECK(job::as_name(numbered(67, "☃")) == numbered(66, "☃"));

  const Scratch scratch;
  write_text("a\n\xe9.toml", stages({"name='a'; command='ls'"}));
  CHECK(job::read_job("a\n\xe9.toml").name == "a??");
}

TEST_CASE("a tree of queues has a limited size and depth, and plain names") {
  CHECK(contains(config_refusal(numbered(job::max_queues + 1, "[queue.q{}]\n")), "may have 10000 queues"));
  CHECK(job::is_queue_path(numbered(31, "a.") + "a"));
  for (const std::string& path : {numbered(32, "a.") + "a", numbered(201, "a"), std::string("a\\nb")})
    CHECK(contains(config_refusal("[queue.\"" + path + "\"]"), "at most 32 levels and 200 bytes"));
}

}  // namespace
}  // namespace shoal::test
