// The simulator's scenarios and traces, and YARN's files.
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <re2/re2.h>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "fuzz/target.hpp"
#include "job/cluster_config.hpp"
#include "simulator/simulation.hpp"
#include "simulator/yarn_import.hpp"

namespace shoal::fuzz {
namespace {

/// A trace may rightly ask for ten million copies of a job, which take gigabytes.
bool asks_for_many_copies(std::string_view trace) {
  static const RE2 large_count(R"(job\.count(?:[^"]|"[^:]|":[^ ]|": [^0-9]|": [0-9][^,]))", RE2::Latin1);
  return RE2::PartialMatch(trace, large_count);
}

bool is_quick(const simulator::Scenario& scenario) {
  std::uint64_t parts = 0;
  for (const auto& group : scenario.nodes) parts += group.count;
  for (const auto& job : scenario.jobs) {
    for (const auto& stage : job.stages) {
      for (const auto& run : stage.runs) {
        if (run.longest > std::chrono::hours(1)) return false;
        parts += run.tasks;
      }
    }
  }
  return parts <= 40;
}

/// A scenario, its `cluster.toml` and its `trace`.
void parse_scenario(Bytes input) {
  const auto text = input.part();
  put_file("cluster.toml", input.part());
  put_file("trace", input.rest);
  if (!toml_stays_near(text) || asks_for_many_copies(input.rest)) return;
  const auto scenario = simulator::read_scenario(put_file("scenario.toml", text));
  if (!is_quick(scenario)) return;

  const auto report = simulator::simulate(scenario);
  require(nlohmann::json::accept(simulator::report_json(report)), "a report's JSON is valid");
  const std::string svg = simulator::report_svg(report);
  pugi::xml_document image;
  require(is_utf8(svg) && svg == printable(svg) && image.load_string(svg.c_str()), "a plot is well formed");
  static const pugi::xpath_query markup("//text/* | //@*[contains(., 'nan') or contains(., 'inf')]");
  require(image.select_nodes(markup).empty(), "a plot has plain labels and finite numbers");
}

void parse_yarn_files(Bytes input) {
  const std::vector paths{put_file("first", input.part()), put_file("second", input.rest)};
  const auto imported = simulator::import_yarn(std::span(paths).first(input.rest.empty() ? 1 : 2));
  require(unless_refused([&] {
            return job::cluster_config_from(job::TomlValue::parse(imported.toml, "input"));
          }).has_value(),
          "what is imported is a valid configuration");
  for (const std::string& note : imported.notes) require(note == printable(note), "a note is plain text");
}

std::string capacity_file(std::initializer_list<std::pair<const char*, const char*>> settings) {
  std::string text = "<configuration>\n";
  for (const auto& [name, value] : settings)
    text += fmt::format("<property><name>yarn.scheduler.capacity.{}</name><value>{}</value></property>\n",
                        name, value);
  return text + "</configuration>";
}

}  // namespace

Target simulator_parsers() {
  const std::string traced = "trace = 'trace'\nnodes = [{ resources = { cpu = 4, memory = '8GiB' } }]\n";
  return {
      {'s',
       parse_scenario,
       {R"(config = "cluster.toml"
seed = 3
nodes = [{ count = 2, resources = { cpu = 2, gpu = 1 }, labels = { zone = "a" } }]
jobs = [{ name = "a", queue = "<a>", tasks = 9, duration = ["10s", "60s"], user = "ana", priority = 1 },
  { queue = "b", submit = "5s", tasks = 2, duration = "9s", gang = true, profile = "big", time_limit = "8s" },
  { queue = "b", duration = "1s", rerun = false, resources = { cpu = 0.5 }, labels = { zone = "a" } }]
)"
        "\fpreempt_after = '2s'\nprofile.big.gpu = 1\nqueue.'<a>'.max = '90%'\nqueue.b.guarantee = '50%'\n",
        traced +
            "trace_queues = ['default']\f\f; Version: 2.2\n1 0 5 30 2 -1 -1 2 60 -1 1 4 1 -1 1 -1 -1 -1\n"
            "2 7.5 0 10 -1 -1 -1 4 -1 -1 1 5 1 -1 2 -1 -1 -1\n",
        traced + "\f\f"
                 R"({"num.nodes": 3} // A comment.
[{"job.start.ms": 5, "job.id": "j", "job.queue.name": "root.a.b", "job.user": "bo", "job.count": 2, "job.tasks": [
  {"count": 2, "container.start.ms": 1, "container.end.ms": "900", "container.memory-mb": 512, "container.host": null},
  {"container.type": "reduce", "container.duration.ms": 1e3, "container.vcores": 2}]}])"}},
      {'y',
       parse_yarn_files,
       {capacity_file({{"root.queues", "a,b"},
                       {"root.acl_submit_applications", " "},
                       {"user.max-parallel-apps", "4"},
                       {"root.a.capacity", "60"},
                       {"root.a.maximum-capacity", "80"},
                       {"root.a.queues", "x"},
                       {"root.a.x.capacity", "[memory=4096,vcores=4]"},
                       {"root.b.capacity", "2w"},
                       {"root.b.ordering-policy", "fair"},
                       {"root.b.minimum-user-limit-percent", "25"},
                       {"root.b.acl_submit_applications", "ana,bo staff"}}),
        R"(<allocations><userMaxAppsDefault>5</userMaxAppsDefault>
<defaultQueueSchedulingPolicy>fifo</defaultQueueSchedulingPolicy>
<queue name="root"><aclSubmitApps>ana</aclSubmitApps><queue name="a"><weight>2</weight>
<maxResources>50% cpu, 40% memory</maxResources><fairSharePreemptionTimeout>30</fairSharePreemptionTimeout>
<pool name="x"><schedulingPolicy>drf</schedulingPolicy><minResources>1024 mb</minResources></pool></queue>
<queue name="b&amp;"/></queue></allocations>)"
        "\f"
        R"({"small": {"memory-mb": "2Gi", "vcores": 1, "yarn.io/gpu": 1}, "default": {"memory": 1024}})"}}};
}

}  // namespace shoal::fuzz
