#include "job/cluster_config.hpp"

#include <doctest/doctest.h>

#include "base/units.hpp"
#include "support/errors.hpp"

namespace shoal::job {
namespace {

ClusterConfig cluster_from(std::string_view text) {
  return cluster_config_from(TomlValue::parse(text, "cluster.toml"));
}

TEST_CASE("an empty configuration has the default queue") {
  const ClusterConfig config = cluster_from("");
  REQUIRE(config.queues.size() == 1);
  CHECK(config.queues[0].path == "default");
}

TEST_CASE("a configuration is read whole, with parents before their children") {
  const ClusterConfig config = cluster_from(R"(
    preempt_after = "5s"
    increment = { memory = "1GiB" }
    profile.large = { cpu = 4 }
    [queue."a.b"]
    policy = "fifo"
    user_min_share = "20%"
    user_max_jobs = 3
    [queue.a]
    guarantee = "60%"
    max = "80%"
    weight = 2.5
    users = ["ana"])");
  CHECK(config.preempt_after == std::chrono::seconds(5));
  CHECK(config.increments.at("memory") == gib);
  CHECK(config.profiles.at("large").at("cpu") == 4 * whole_unit);
  REQUIRE(config.queues.size() == 2);
  CHECK(config.queues[0].guarantee == 0.6);
  CHECK(config.queues[0].max == 0.8);
  CHECK(config.queues[0].weight == 2.5);
  CHECK(config.queues[0].users == std::vector<std::string>{"ana"});
  CHECK(config.queues[1].policy == QueuePolicy::fifo);
  CHECK(config.queues[1].user_min_share == 0.2);
  CHECK(config.queues[1].user_max_jobs == 3U);
}

TEST_CASE("a wrong configuration is refused with its line") {
  struct Case {
    const char* text;
    const char* complaint;
    const char* place;
  };
  for (const auto& [text, complaint, place] : {
           Case{"[queue.a]\nguarantee = 60", "not a share", ":2"},
           Case{"[queue.a]\nguarantee = '60%'\n[queue.b]\nguarantee = '41%'", "total 101%", ":4"},
           Case{"[queue.a]\nguarantee = '60%'\nmax = '50%'", "below its guarantee", ":3"},
           Case{"\n[queue.'a.b']", "has no parent", ":2"},
           Case{"[queue.a]\n[queue.a.b]", "goes in quotes", ":2"},
           Case{"[queue.a]\npolicy = 'fifo'\n[queue.'a.b']", "move it", ":2"},
           Case{"[queue.a]\nwieght = 2", "did you mean \"weight\"", ":2"},
           Case{"[profile.x]\ncpus = 2", "did you mean \"cpu\"", ":2"},
           Case{"[profile.x]\ncpu = 0", "more than 0", ":2"},
           Case{"[profile.x]\nmemory = 4096", "at least 1 MiB", ":2"},
           Case{"increment = { memory = 256 }", "at least 1 MiB", ":1"},
           Case{"increment = { memroy = 256 }", "did you mean \"memory\"", ":1"},
           Case{"worker_timeout = '0s'", "longer than zero", ":1"},
       }) {
    const std::string error = test::error_of([file = text] { cluster_from(file); });
    CAPTURE(error);
    CHECK(test::contains(error, complaint));
    CHECK(error.ends_with(std::string("cluster.toml") + place));
  }
}

}  // namespace
}  // namespace shoal::job
