#include <nlohmann/json.hpp>

#include <algorithm>
#include <csignal>

#include "cluster/cluster.hpp"
#include "cluster/terminal.hpp"

namespace shoal::test {
namespace {

/// One worker, whose one core runs the first of three tasks of job 2. Job 1 has ended.
class WatchedCluster : public Cluster {
 public:
  WatchedCluster() : Cluster(1) {
    output_of({"wait", submit("name = \"past\"\n" + stage("a", {shell("true")}))});
    submit("name = \"present\"\n" + stage("busy", {"tasks = 3", shell(hold("held"))}));
    await_marks("held", 1);
  }

  std::unique_ptr<Process> start_top() {
    auto top = start({"top", "--interval", "100ms"}, terminal.setup());
    terminal.await("0/3 busy");
    return top;
  }

  void check_terminal_is_given_back() {
    CHECK(terminal.has_usual_modes());
    until("the usual screen is back",
          [&] { return terminal.received().ends_with("\033[?7h\033[?25h\033[?1049l"); });
  }

  Terminal terminal;
};

TEST_CASE_FIXTURE(WatchedCluster, "top gives a pipe one plain snapshot, of unfinished jobs only") {
  submit("name = \"future\"\n" + stage("big", {"resources = { cpu = 9 }", shell("true")}));
  const auto text = output_of({"top"});
  for (const char* part : {"1 worker up, 2 jobs, 1 task running", "cpu     [####################]  1 of 1",
                           "\ndefault ", "\nw0    up ", "0/3 busy, 1 running\n", "future"})
    CHECK_MENTIONS(text, part);
  CHECK(!contains(text, "past"));
  CHECK(!contains(text, "\033"));

  const auto shown = report({"top"});
  CHECK(shown["totals"]["jobs"] == 2);
  CHECK(shown["totals"]["capacity"]["memory"] == 2LL << 30);
  CHECK(shown["totals"]["used"]["cpu"] == 1);
  CHECK(shown["nodes"] == report({"nodes"}));
  CHECK(shown["queues"] == report({"queues"}));
  REQUIRE(shown["jobs"].size() == 2);
  CHECK(shown["jobs"][0]["stages"][0]["running"] == 1);
  CHECK_MENTIONS(shown["jobs"][1]["waiting"], "cpu");
}

TEST_CASE_FIXTURE(WatchedCluster,
                  "wide characters count as two columns, in a table and where a name is cut") {
  submit("name = \"一二三四五六七八九十百\"\n" + stage("later", {shell("true")}));
  const auto text = output_of({"top"});
  CHECK_MENTIONS(text, "\n2    present              admin ");
  CHECK_MENTIONS(text, "\n3    一二三四五六七八九…  admin ");
}

TEST_CASE_FIXTURE(WatchedCluster, "top gives the terminal back however it is left") {
  const auto top = start_top();
  CHECK(!terminal.has_usual_modes());
  SUBCASE("q") { terminal.type("q"); }
  SUBCASE("Ctrl-C") { top->signal(SIGINT); }
  SUBCASE("q while the scheduler is silent") {
    scheduler().signal(SIGSTOP);
    terminal.type("q");
  }
  SUBCASE("Ctrl-Z, and later SIGTERM") {
    top->signal(SIGTSTP);
    until("it has stopped",
          [&] { return contains(read_text("/proc/" + std::to_string(top->pid()) + "/stat"), ") T "); });
    check_terminal_is_given_back();
    top->signal(SIGCONT);
    until("it is back", [&] { return !terminal.has_usual_modes(); });
    top->signal(SIGTERM);
  }
  // Its last words may have to wait for a reader.
  until("it exits", [&] { return !terminal.received().empty() && top->has_exited(); });
  CHECK(top->wait().status == 0);
  check_terminal_is_given_back();
}

TEST_CASE_FIXTURE(WatchedCluster, "top fits the terminal, and follows its size") {
  for (int job = 0; job < 8; ++job) submit(stage("later", {shell("true")}));
  terminal.resize(14, 100);
  const auto top = start_top();
  terminal.await("and 7 more\n");
  CHECK(lines_of(terminal.screen()).size() <= 14);

  terminal.resize(30, 20);
  top->signal(SIGWINCH);
  terminal.await("\n10 ");
  CHECK_MENTIONS(terminal.screen(), "\nJOB  NAME     USER …\n");

  terminal.resize(1, 1);
  top->signal(SIGWINCH);
  until("one character is left", [&] { return terminal.screen() == "…\n"; });
}

TEST_CASE_FIXTURE(WatchedCluster, "top says that the scheduler has gone, and goes on when it is back") {
  const auto top = start_top();
  scheduler().kill_with_descendants();
  terminal.await("out of date");
  terminal.await("0/3 busy");
  start_scheduler();
  submit("name = \"afterwards\"\n" + stage("a", {shell("true")}));
  terminal.await("afterwards");
  CHECK(!contains(terminal.screen(), "out of date"));
}

TEST_CASE("states and errors have colours only on a terminal that wants them") {
  Cluster cluster(1);
  cluster.shoal({"wait", cluster.submit(stage("a", {shell("false")}))});
  for (const auto& [arguments, coloured] :
       std::vector<std::pair<Words, std::string>>{{{"jobs"}, "\033[31mfailed\033[0m"},
                                                  {{"nodes"}, "\033[32mup\033[0m"},
                                                  {{"wait", "1"}, "\033[31merror:\033[0m"}}) {
    const auto piped = cluster.shoal(arguments);
    CHECK(!contains(piped.out + piped.err, "\033"));
    for (const std::string variable : {"TERM=xterm", "TERM=dumb", "NO_COLOR=1"}) {
      Terminal terminal;
      auto setup = terminal.setup();
      setup.variables.insert(setup.variables.begin(), variable);
      cluster.shoal(arguments, setup);
      until("the text is whole", [&] { return terminal.screen() == piped.out + piped.err; });
      CHECK(contains(terminal.received(), variable == "TERM=xterm" ? coloured : "\033") ==
            (variable == "TERM=xterm"));
    }
  }
}

TEST_CASE("labels, logs and output reach a terminal as text") {
  Cluster cluster(0);
  cluster.add_worker({"--label", "key=a\033]0;b\a"});
  const auto id = cluster.submit(
      stage("talk", {shell(R"(printf '\033[1mbold\033[0m \033]0;title\a\r\n' | tee /dev/stderr)")}) +
      stage("stay", {R"(after = ["talk"])", shell(hold("held"))}));
  await_marks("held", 1);
  const auto shown = [&](const Words& arguments, const std::string& text) {
    Terminal terminal;
    const auto command = cluster.start(arguments, terminal.setup("dumb"));
    terminal.await(text);
    CHECK(terminal.received().find_first_of("\033\a") == std::string::npos);
  };
  for (const char* command : {"nodes", "top"}) shown({command}, "a?]0;b?");
  for (const char* command : {"logs", "output"}) shown({command, id}, "bold ?]0;title?\n");
  CHECK(cluster.output_of({"logs", id}) == "\033[1mbold\033[0m \033]0;title\a\r\n");
}

}  // namespace
}  // namespace shoal::test
