#include "simulator/yarn_import.hpp"

#include <doctest/doctest.h>

#include "job/cluster_config.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::simulator {
namespace {

using doctest::Approx;
using test::contains;

struct Converted {
  ClusterConfig config;
  std::string notes;
};

Converted convert(const std::string& text) {
  const test::Scratch scratch;
  test::write_text("yarn", text);
  const YarnImport imported = import_yarn(std::vector<std::string>{"yarn"});
  Converted converted{job::cluster_config_from(job::TomlValue::parse(imported.toml, "cluster.toml"))};
  for (const std::string& note : imported.notes) converted.notes += note + '\n';
  return converted;
}

/// One property a line, from the second.
std::string capacity_file(std::initializer_list<std::pair<const char*, const char*>> properties) {
  std::string text = "<configuration>\n";
  for (const auto& [name, value] : properties) {
    text += fmt::format("<property><name>yarn.scheduler.capacity.{}</name><value>{}</value></property>\n",
                        name, value);
  }
  return text + "</configuration>";
}

TEST_CASE("capacities become guarantees, and the rest is listed") {
  const auto [config, notes] = convert(capacity_file({{"root.queues", "a, b"},
                                                      {"root.a.user-limit-factor", "2"},
                                                      {"root.acl_submit_applications", " "},
                                                      {"root.a.capacity", "30"},
                                                      {"root.a.maximum-capacity", "50"},
                                                      {"root.a.minimum-user-limit-percent", "25"},
                                                      {"root.a.acl_submit_applications", "ana,bo staff"},
                                                      {"root.b.capacity", "70"},
                                                      {"root.b.acl_submit_applications", "*"},
                                                      {"root.b.queues", "x,y"},
                                                      {"root.b.x.capacity", "1w"},
                                                      {"root.b.y.capacity", "2w"},
                                                      {"root.b.y.ordering-policy", "fair"}}));
  REQUIRE(config.queues.size() == 4);
  const QueueConfig& a = config.queues[0];
  CHECK(a.guarantee == Approx(0.3));
  CHECK(a.max == Approx(0.5));
  CHECK(a.policy == QueuePolicy::fifo);
  CHECK(a.user_min_share == 0.25);
  CHECK(a.users == std::vector<std::string>{"ana", "bo"});
  CHECK(config.queues[3].path == "b.y");
  CHECK(config.queues[3].guarantee == Approx(2.0 / 3));
  CHECK(config.queues[3].policy == QueuePolicy::fair);
  CHECK(config.queues[3].users.empty());
  CHECK(
      contains(notes, "yarn:3: yarn.scheduler.capacity.root.a.user-limit-factor = \"2\" has no equivalent"));
  CHECK(contains(notes, "the groups \"staff\""));
}

TEST_CASE("fair weights become guarantees, and maximums become shares of the parent's") {
  const auto [config, notes] = convert(R"(<allocations>
    <userMaxAppsDefault>5</userMaxAppsDefault>
    <queue name="root">
      <queue name="a"><weight>3</weight><maxResources>80% cpu, 90% memory</maxResources>
        <queue name='x"y'><maxResources>40%</maxResources><schedulingPolicy>FIFO</schedulingPolicy></queue>
      </queue>
      <pool name="b"><minResources>1024 mb, 1 vcores</minResources>
        <minSharePreemptionTimeout>7</minSharePreemptionTimeout></pool>
    </queue></allocations>)");
  REQUIRE(config.queues.size() == 3);
  CHECK(config.queues[0].guarantee == Approx(0.75));
  CHECK(config.queues[0].max == Approx(0.8));
  CHECK(config.queues[1].user_max_jobs == 5U);
  CHECK(config.queues[2].path == "a.x\"y");
  CHECK(config.queues[2].max == Approx(0.5));
  CHECK(config.queues[2].policy == QueuePolicy::fifo);
  CHECK(config.preempt_after == std::chrono::seconds(7));
  CHECK(contains(notes, "yarn:7: minResources"));
}

TEST_CASE("resource profiles get Shoal's names and units") {
  const auto [config, notes] =
      convert(R"({"gpu box": {"memory-mb": 1536, "vcores": "2", "yarn.io/gpu": 1}})");
  CHECK(config.profiles.at("gpu box") ==
        NamedResources{{"cpu", 2 * whole_unit}, {"gpu", whole_unit}, {"memory", 1536 << 20}});
  CHECK(notes.empty());
}

TEST_CASE("a wrong YARN file is refused with its line") {
  const auto error_in = [](const std::string& text) { return test::error_of([&] { convert(text); }); };
  CHECK(error_in(capacity_file({{"root.queues", "a"}, {"root.a.capacity", "1,5"}})).ends_with("yarn:3"));
  CHECK(error_in(capacity_file({{"root.queues", "a,a"}})).ends_with("yarn:2"));
  CHECK(contains(
      error_in(capacity_file({{"root.queues", "a,b"}, {"root.a.capacity", "60"}, {"root.b.capacity", "60"}})),
      "total 120%"));
  CHECK(error_in("<allocations>\n<queue name='a'>\n</allocations>").ends_with("yarn:3"));
  CHECK(error_in("{\n\"small\": {\"vcores\": -1}}").ends_with("yarn:2"));
  CHECK(contains(error_in("hello"), "is not a capacity-scheduler.xml"));
}

}  // namespace
}  // namespace shoal::simulator
