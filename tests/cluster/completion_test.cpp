#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "cluster/cluster.hpp"
#include "cluster/shell.hpp"

namespace shoal::test {
namespace {

/// The line as it stands in an interactive bash after these keys and a tab.
std::string completed_in_bash(const Site& site, const std::string& keys) {
  write_text(site.aside("bashrc"), R"(source <(shoal completion bash)
bind -x '"\C-t": echo "$READLINE_LINE" >&3; exit'
)");
  write_text(site.aside("keys"), keys + "\t\x14");
  const auto outcome = run_bash(
      site,
      fmt::format("HISTFILE= INPUTRC=/dev/null TERM=xterm setsid -w bash --rcfile '{}' -i <'{}' 3>&1 >&2",
                  site.aside("bashrc"), site.aside("keys")));
  INFO(outcome.err);
  REQUIRE(outcome.out.ends_with('\n'));
  return outcome.out.substr(0, outcome.out.size() - 1);
}

void check_completions(const Site& site, const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& [keys, addition] : cases) CHECK(completed_in_bash(site, keys) == keys + addition);
}

TEST_CASE("bash completes commands, options, choices and files") {
  const Site site;
  write_text("my job.toml", "");
  write_text("sales/may.csv", "");
  write_text("salt", "");
  check_completions(site, {{"shoal stat", "us "},
                           {"shoal help stat", "us "},
                           {"shoal us", "er "},
                           {"shoal user l", "ist "},
                           {"shoal user add ana --un", "ix-user "},
                           {"shoal run --keep", "-going "},
                           {"shoal run my", "\\ job.toml "},
                           {"shoal run my\\ j", "ob.toml "},
                           {"shoal run --set a=b my", "\\ job.toml "},
                           {"shoal run --set my", ""},
                           {"shoal sql 'FROM t' --format c", "sv "},
                           {"shoal sql --format=j", "son "},
                           {"shoal sql --table t=sales/", "may.csv "},
                           {"shoal worker --dir sal", "es/"},
                           {"shoal each -- sha256s", "um "},
                           {"shoal each -- wc --js", ""},
                           {"shoal completion z", "sh "},
                           {"shoal status ", ""},
                           {"shoal nonsense ", ""}});
  CHECK(entries_of(".").size() == 3);
}

TEST_CASE("bash completes a cluster's jobs, workers, queues and users") {
  Cluster cluster(1, "[queue.default]\n[queue.nightly]\n");
  cluster.submit(stage("a", {shell("true")}));
  cluster.output_of({"user", "add", "ana", "--output", cluster.aside("ana")});
  const auto access = cluster.aside("state/admin.access");
  check_completions(cluster, {{"shoal logs --access " + access + " ", "1 "},
                              {"shoal drain --access=" + access + " ", "w0 "},
                              {"shoal each --access " + access + " --queue n", "ightly "},
                              {"shoal user revoke --access " + access + " an", "a "},
                              {"shoal drain --access absent ", ""}});
  CHECK(candidates_after(cluster, {"cancel", ""}) == Words{"1"});

  cluster.scheduler().signal(SIGSTOP);
  const auto outcome = cluster.shoal({"__complete", "cancel", ""});
  CHECK(outcome.status == 3);
  CHECK(outcome.out + outcome.err == "");
}

TEST_CASE("every command but completion takes --json, and finding that out runs none of them") {
  const Site site;
  const auto names = command_names(site);
  CHECK(std::ranges::count(names, "user add") == 1);
  for (const auto& name : names) {
    CAPTURE(name);
    CHECK(candidates_after(site, words_of(name + " --js")) ==
          (name == "completion" ? Words{} : Words{"--json"}));
  }
  CHECK(entries_of(".").empty());
  CHECK(live_processes() == 0);
}

}  // namespace
}  // namespace shoal::test
