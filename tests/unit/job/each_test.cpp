#include "job/each.hpp"

#include <doctest/doctest.h>

#include "jobs.hpp"
#include "support/errors.hpp"

namespace shoal::test {
namespace {

using namespace std::string_literals;

job::Command each_command(const job::Plan& plan) {
  return std::get<job::Command>(chain_of(plan.stages.at(0)).steps.at(0).action);
}

TEST_CASE("each line is one task, however the list was saved") {
  const job::Plan plan = job::plan_each({"echo", "<{}>"}, "\xEF\xBB\xBFone\r\n\n-n $x", '\n');
  CHECK(plan.stages.at(0).width.tasks == 3);
  CHECK(each_command(plan).items == "one\0\0-n $x\0"s);
  CHECK(each_command(plan).arguments == Names{"echo", "<{}>"});
}

TEST_CASE("items that end in NUL keep their line ends") {
  CHECK(each_command(job::plan_each({"echo"}, "a\nb\r\0c\0"s, '\0')).items == "a\nb\r\0c\0"s);
  CHECK(contains(error_of([] { job::plan_each({"echo"}, "a\0b\0"s, '\n'); }), "-0"));
}

TEST_CASE("with no {} the item is the last argument") {
  CHECK(each_command(job::plan_each({"gzip", "-9"}, "a\n", '\n')).arguments == Names{"gzip", "-9", "{}"});
}

TEST_CASE("with no items there is nothing to run") {
  CHECK(job::plan_each({"echo"}, "", '\n').stages.empty());
}

}  // namespace
}  // namespace shoal::test
