#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "cluster/site.hpp"

namespace shoal::test {
namespace {

/// A pseudo-terminal, and what a screen would show of the text written to it.
class Terminal {
 public:
  Terminal()
      : master_(
            checked(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK), "cannot open a terminal")) {
    checked(::unlockpt(master_.get()), "cannot unlock a terminal");
    slave_.reset(
        checked(::open(::ptsname(master_.get()), O_RDWR | O_NOCTTY | O_CLOEXEC), "cannot open a terminal"));
  }

  [[nodiscard]] Setup setup(const std::string& kind = "xterm") const {
    return {.variables = {"TERM=" + kind}, .out_fd = slave_.get(), .err_fd = slave_.get()};
  }

  const std::string& received() {
    std::array<char, 4096> buffer{};
    for (ssize_t count = 0; (count = ::read(master_.get(), buffer.data(), buffer.size())) > 0;) {
      received_.append(buffer.data(), count);
    }
    return received_;
  }

  /// The cursor only ever moves up in order to erase all below it, so the screen is a stack of lines.
  std::string screen() {
    Lines lines{""};
    for (std::string_view rest = received(); !rest.empty(); rest.remove_prefix(1)) {
      if (rest.front() == '\033') {
        const auto end = rest.find_first_of("AJlh");
        if (end == std::string_view::npos) break;
        if (rest[end] == 'A')
          lines.resize(lines.size() -
                       std::min(lines.size() - 1, std::stoul(std::string(rest.substr(2, end)))));
        if (rest[end] == 'J') lines.back().clear();
        rest.remove_prefix(end);
      } else if (rest.front() == '\n') {
        lines.emplace_back();
      } else if (rest.front() != '\r') {
        lines.back() += rest.front();
      }
    }
    if (lines.back().empty()) lines.pop_back();
    return join_lines(lines);
  }

  void await(const std::string& text) {
    until("the screen shows " + text, [&] { return contains(screen(), text); });
  }

 private:
  Fd master_;
  Fd slave_;
  std::string received_;
};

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
