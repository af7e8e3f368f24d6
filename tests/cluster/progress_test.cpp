#include "cluster/site.hpp"
#include "cluster/terminal.hpp"

namespace shoal::test {
namespace {

TEST_CASE("a terminal shows a line for each stage, which makes way for logs and results") {
  const auto site = either_site();
  Terminal terminal;
  const auto run = site->start_run(
      stage("gated", {"tasks = 2",
                      shell(await_file("go.$SHOAL_TASK") + "; echo log$SHOAL_TASK >&2; echo $SHOAL_TASK")}) +
          stage("later", {R"(input = { from = "gated", exchange = "gather" })", shell("cat")}) +
          stage("last", {R"(after = ["later"])", shell(await_file("go.2")), R"(output = { file = "out" })"}),
      {}, terminal.setup());

  terminal.await("0/2  2 running");
  terminal.await("last");
  CHECK(lines_of(terminal.screen()).size() == 3);
  write_text("go.0", "");
  terminal.await("log0\ngated  [##########          ]  1/2");
  write_text("go.1", "");
  terminal.await("log0\nlog1\n0\n1\ngated  [####################]  2/2");
  write_text("go.2", "");
  CHECK(run->wait().status == 0);
  CHECK(terminal.screen() == "log0\nlog1\n0\n1\n");
}

TEST_CASE("progress does not break into a line that a task has left open") {
  Site site;
  Terminal terminal;
  const auto run = site.start_run(
      stage("dots", {shell(await_file("go.0") + "; printf half >&2; sleep 0.5; echo ' and half' >&2")}), {},
      terminal.setup());
  terminal.await("1 running");
  write_text("go.0", "");
  CHECK(run->wait().status == 0);
  CHECK(terminal.screen() == "half and half\n");
}

TEST_CASE("a dumb terminal gets no progress") {
  Site site;
  Terminal terminal;
  CHECK(site.start_run(stage("slow", {shell("sleep 0.5; echo done")}), {}, terminal.setup("dumb"))
            ->wait()
            .status == 0);
  CHECK(terminal.received() == "done\r\n");
}

}  // namespace
}  // namespace shoal::test
