#include <nlohmann/json.hpp>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

using nlohmann::json;

json array_of_lines(const std::string& text) {
  json lines = json::array();
  for (const auto& line : lines_of(text)) lines.push_back(json::parse(line));
  return lines;
}

TEST_CASE("run --json gives each line and then the status, also of a job that fails") {
  const auto site = either_site();
  auto lines = array_of_lines(site->run(stage("a", {shell(R"(printf 'say "é"\n\n\377end')")}), {"--json"}));
  CHECK(lines.back()["status"]["state"] == "succeeded");
  lines.erase(lines.size() - 1);
  CHECK(lines == json::parse(R"([{"text": "say \"é\"\n"}, {"text": "\n"}, {"text": "\ufffdend"}])"));

  const auto failed = site->try_run(stage("a", {shell("exit 7")}), {"--json"});
  CHECK(failed.status == 1);
  CHECK_MENTIONS(array_of_lines(failed.out).at(0)["status"]["error"], "status 7");
}

TEST_CASE("a very long line comes in parts, which are cut between characters") {
  Site site;
  const auto job = stage("a", {shell("yes € | head -n 3000000 | tr -d '\\n'")});
  const auto lines = array_of_lines(site.run(job, {"--json"}));
  CHECK(lines.size() > 2);
  std::string joined;
  for (const auto& line : lines) joined += line.value("text", "");
  CHECK((joined == site.run(job)));
}

TEST_CASE("the commands that act on a job answer in JSON") {
  Cluster cluster(1);
  const auto job = cluster.job_file(stage("a", {shell(await_file("go") + "; echo hello")}));
  CHECK(cluster.report({"submit", job}) == json{{"id", 1}});
  CHECK(cluster.report({"cancel", "1"})["state"] == "cancelled");
  const auto waited = cluster.shoal({"wait", "1", "--json"});
  CHECK(waited.status == 1);
  CHECK(json::parse(waited.out) == cluster.report({"status", "1"}));

  write_text("go", "");
  CHECK(cluster.report({"retry", "1"}) == json{{"id", 2}});
  const auto status = cluster.report({"wait", "2"});
  CHECK(status["state"] == "succeeded");
  CHECK(array_of_lines(cluster.output_of({"output", "2", "--json"})) ==
        json::array({{{"text", "hello\n"}}, {{"status", status}}}));
}

TEST_CASE("logs --json gives whole lines with their source, and follows across a restart") {
  Cluster cluster(2);
  const auto id = cluster.submit(stage("halves", {shell("printf 'first ' >&2; touch half; " +
                                                        await_file("go") + R"(; printf 'line\nopen' >&2)")}) +
                                 stage("between", {shell(await_file("half") + "; echo other >&2")}));
  const auto follower = cluster.start({"logs", id, "--follow", "--json"});
  until("a line shows", [&] { return follower->out().ends_with('\n'); });
  until("the half line is stored", [&] { return contains(cluster.output_of({"logs", id}), "first "); });
  cluster.scheduler().kill_with_descendants();
  cluster.start_scheduler();
  until("the worker is back",
        [&] { return cluster.node_state("w0") == "up" && cluster.node_state("w1") == "up"; });
  write_text("go", "");
  const auto outcome = follower->wait();
  CHECK(outcome.status == 0);
  CHECK(array_of_lines(outcome.out) == json::parse(R"([
    {"stage": "between", "task": 0, "attempt": 0, "text": "other\n"},
    {"stage": "halves", "task": 0, "attempt": 0, "text": "first line\n"},
    {"stage": "halves", "task": 0, "attempt": 0, "text": "open"}])"));
}

TEST_CASE("the commands that change a cluster answer in JSON") {
  Cluster cluster(1);
  CHECK(cluster.report({"drain", "w0"})["state"] == "drained");
  CHECK(cluster.report({"undrain", "w0"})["state"] == "up");
  CHECK(cluster.report({"revoke", "w0"})["state"] == "lost");

  write_text(cluster.config_path(), "[queue.only]\n");
  CHECK(cluster.report({"reload"}).at(0)["name"] == "only");

  const json issued{{"name", "ana"}, {"access_file", "ana.access"}};
  for (const char* verb : {"add", "renew"})
    CHECK(cluster.report({"user", verb, "ana", "--output", "ana.access"}) == issued);
  CHECK(cluster.report({"user", "revoke", "ana"}) == json{{"name", "ana"}});
  CHECK(cluster.report({"user", "renew", "admin"}) == json{{"name", "admin"}});
}

TEST_CASE("sql and import-yarn answer in JSON") {
  const Site site;
  CHECK(json::parse(site.output_of({"sql", "SELECT 1 AS n", "--json"})) == json::array({{{"n", 1}}}));
  CHECK(json::parse(site.output_of({"sql", "SELECT 1", "--explain", "--json"}))["explanation"] ==
        site.output_of({"sql", "SELECT 1", "--explain"}));

  write_text("fair.xml", R"(<allocations><queue name="a"><unheardOf>1</unheardOf></queue></allocations>)");
  const auto plain = site.shoal({"import-yarn", "fair.xml"});
  CHECK_MENTIONS(plain.err, "unheardOf");
  CHECK(json::parse(site.output_of({"import-yarn", "fair.xml", "--json"})) ==
        json{{"toml", plain.out}, {"notes", lines_of(plain.err)}});
}

}  // namespace
}  // namespace shoal::test
