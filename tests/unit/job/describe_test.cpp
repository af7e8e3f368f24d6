#include "job/describe.hpp"

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "jobs.hpp"
#include "support/errors.hpp"

namespace shoal::test {
namespace {

job::Plan described_plan() {
  return plan_of(stages(
      {"name='a'; operator='map'; options={pattern='x+'}; input={files='in', split='2KiB'}",
       R"(name='b"\'; command=["echo", "\u001b"]; input={from='a', exchange='hash'}; tasks=2; retries=1; output={dir='out'})"}));
}

TEST_CASE("the text of a plan says what each stage reads, runs and writes") {
  CHECK(job::describe_text(described_plan()) == R"(job "job"

a.list: 1 task
  with cpu 1
  list "in", split every 2 KiB

a: tasks as listed
  read its share of the files from "a.list"
  apply map pattern="x+"
  apply by_hash
  keep blocks for the tasks of "b\"\\"

b"\: 2 tasks
  with retries 1
  read its partition from "a"
  run "echo" "\x1b"
  write folder "out"

commit: 1 task
  with cpu 1
  wait for "b\"\\"
  publish folder "out"

discard: 1 task
  with cpu 0
  remove unpublished output, only if the job fails or is cancelled
)");
}

TEST_CASE("the JSON of a plan gives a number of tasks only where it is known") {
  job::Plan plan = described_plan();
  plan.name = "not UTF-8: \xFF";
  const auto described = nlohmann::json::parse(job::describe_json(plan))["stages"];
  CHECK(described[1]["tasks"].is_null());
  CHECK(described[2]["tasks"] == 2);
  CHECK(described[2]["name"] == "b\"\\");
  CHECK(described[2]["reads"][0]["stage"] == "a");
  CHECK(described[3]["kind"] == "commit");
}

TEST_CASE("the graph of a plan escapes names, and tells data from waiting") {
  const std::string dot = job::describe_dot(described_plan());
  CHECK(contains(dot, R"(s2 [label="b\"\\\n2 tasks\n)"));
  CHECK(contains(dot, R"(s1 -> s2 [label="its partition"];)"));
  CHECK(contains(dot, "s2 -> s3 [style=dashed];"));
}

}  // namespace
}  // namespace shoal::test
