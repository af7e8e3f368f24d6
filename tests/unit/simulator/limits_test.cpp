#include <doctest/doctest.h>
#include <fmt/core.h>

#include "base/units.hpp"
#include "simulator/scenario.hpp"
#include "simulator/yarn_import.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"
#include "support/texts.hpp"

namespace shoal::simulator {
namespace {

using test::contains;
using test::numbered;

std::string trace_refusal(const std::string& trace) {
  const test::Scratch scratch;
  test::write_text("trace", trace);
  test::write_text("scenario.toml", "trace = 'trace'\nnodes = [{ resources = { cpu = 1 } }]");
  return test::error_of([] { read_scenario("scenario.toml"); });
}

std::string import_refusal(const std::string& text) {
  const test::Scratch scratch;
  test::write_text("yarn", text);
  return test::error_of([] { import_yarn(std::vector<std::string>{"yarn"}); });
}

std::string traced_job(const std::string& keys, const std::string& tasks = "") {
  return "{" + keys + R"("job.start.ms": 0, "job.tasks": [)" + tasks + R"({"duration.ms": 1}]})";
}

TEST_CASE("a trace past a limit is refused by that limit") {
  CHECK(trace_refusal("[" + traced_job("") + "," + traced_job("") + "] []") == "no error");
  CHECK(contains(trace_refusal(numbered(100'000, "{\"a\": [")), "nested more than 64 deep"));
  CHECK(contains(trace_refusal("{\"a\": [" + numbered(2'000'000, "1,")), "more than 2000000 values"));
  CHECK(contains(trace_refusal(traced_job(R"("job.count": 10000001,)")), "from 1 to 10000000"));
  CHECK(contains(
      trace_refusal(traced_job("", numbered(1000, R"({"container.type": "{}", "duration.ms": 1},)"))),
      "1000 types and sizes"));
  CHECK(contains(trace_refusal(numbered(10'001, traced_job(R"("job.queue.name": "q{}",)"))), "10000 queues"));
}

TEST_CASE("a trace's names are short lines of text that a plot can hold") {
  for (const std::string& name : {numbered(201, "a"), std::string("a\\nb"), std::string("\\uffff")}) {
    for (const std::string key : {"job.id", "job.user", "job.queue.name"})
      CHECK(contains(trace_refusal(traced_job(fmt::format(R"("{}": "{}",)", key, name))), "must be a name"));
  }
}

TEST_CASE("a YARN file past a limit is refused by that limit") {
  const auto allocations = [](const std::string& queues) {
    return "<allocations>" + queues + "</allocations>";
  };
  CHECK(contains(import_refusal(allocations(std::string(16 * mib, ' '))), "16 MiB"));
  CHECK(contains(
      import_refusal(allocations(numbered(100'000, "<queue name='a'>") + numbered(100'000, "</queue>"))),
      "32 levels"));
  CHECK(import_refusal(allocations(numbered(100'000, "<a>") + numbered(100'000, "</a>"))) == "no error");
  CHECK(contains(import_refusal(allocations(numbered(10'001, "<queue name='q{}'/>"))), "10000 queues"));
  CHECK(contains(
      import_refusal(allocations("<queue name='root'><aclSubmitApps>" + numbered(mib, "u") +
                                 "</aclSubmitApps>" + numbered(9000, "<queue name='q{}'/>") + "</queue>")),
      "lists of users"));
}

}  // namespace
}  // namespace shoal::simulator
