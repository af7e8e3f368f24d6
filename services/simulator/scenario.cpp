#include "simulator/scenario.hpp"

#include <algorithm>
#include <filesystem>
#include <limits>

#include "base/text.hpp"
#include "base/units.hpp"
#include "job/cluster_config.hpp"
#include "job/toml.hpp"
#include "simulator/traces.hpp"

namespace shoal::simulator {
namespace {

using job::TomlValue;

Duration read_time(const TomlValue& value) {
  const Duration time = value.parsed(parse_duration);
  if (time > longest_time) value.refuse_as_not("80 years at most");
  return time;
}

Labels read_labels(const TomlValue& owner) {
  Labels labels;
  if (const auto* table = owner.find("labels")) {
    for (const TomlValue& value : table->entries()) labels[value.key()] = value.scalar();
  }
  return labels;
}

std::vector<NodeGroup> read_nodes(const TomlValue& file) {
  std::vector<NodeGroup> groups;
  std::uint32_t total = 0;
  const TomlValue* const tables = file.find("nodes");
  if (tables == nullptr || tables->one_or_more().empty()) {
    file.where().refuse("the scenario has no nodes; add [[nodes]] with `count` and `resources`");
  }
  for (const TomlValue& table : tables->one_or_more()) {
    table.allow_keys({"count", "resources", "labels"});
    NodeGroup group{.resources = job::read_amounts(table.at("resources")),
                    .labels = read_labels(table),
                    .where = table.where()};
    if (const auto* value = table.find("count")) group.count = value->integer(1, most_nodes);
    total += group.count;
    if (total > most_nodes) table.where().refuse("a scenario has {} nodes at most", most_nodes);
    groups.push_back(std::move(group));
  }
  return groups;
}

TaskRun read_tasks(const TomlValue& table) {
  const TomlValue& duration = table.at("duration");
  const auto bounds = duration.one_or_more();
  if (bounds.empty() || bounds.size() > 2) {
    duration.where().refuse(R"(`duration` is one value or a range, like "10s" or ["10s", "60s"])");
  }
  TaskRun run{.shortest = read_time(bounds.front()), .longest = read_time(bounds.back())};
  if (run.shortest > run.longest) duration.where().refuse("put the shorter `duration` first");
  if (const auto* value = table.find("tasks")) run.tasks = value->integer(1, most_tasks);
  return run;
}

placement::DemandSpec read_demand(const TomlValue& table, const ClusterConfig& config) {
  const TomlValue* const profile = table.find("profile");
  const TomlValue* const resources = table.find("resources");
  const NamedResources stated = resources == nullptr ? NamedResources{} : job::read_amounts(*resources);
  const auto charge = [&](std::string_view name) { return charge_for(config, name, stated); };
  placement::DemandSpec demand{.name = "tasks",
                               .resources = profile == nullptr ? charge("") : profile->parsed(charge),
                               .labels = read_labels(table)};
  if (demand.resources.empty()) table.where().refuse("the job's tasks ask for nothing; give them some `cpu`");
  if (const auto* value = table.find("gang")) demand.gang = value->boolean();
  if (const auto* value = table.find("rerun")) demand.preemptible = value->boolean();
  if (const auto* value = table.find("time_limit")) demand.time_limit = read_time(*value);
  return demand;
}

Job read_job(const TomlValue& table, const ClusterConfig& config, std::size_t number) {
  table.allow_keys({"name", "submit", "tasks", "duration", "resources", "profile", "labels", "queue", "user",
                    "priority", "gang", "time_limit", "rerun"});
  using Priority = std::numeric_limits<std::int32_t>;
  Job job{.name = fmt::format("job-{}", number), .spec = {.user = "user"}, .where = table.where()};
  if (const auto* value = table.find("name")) job.name = value->scalar();
  if (const auto* value = table.find("submit")) job.submit = read_time(*value);
  if (const auto* value = table.find("queue")) job.spec.queue = value->scalar();
  if (const auto* value = table.find("user")) job.spec.user = value->scalar();
  if (const auto* value = table.find("priority")) {
    job.spec.priority = static_cast<std::int32_t>(value->integer(Priority::min(), Priority::max()));
  }
  job.stages.push_back({.demand = read_demand(table, config), .runs = {read_tasks(table)}});
  return job;
}

std::string file_beside(const std::string& scenario, const TomlValue& name) {
  const auto path = std::filesystem::path(scenario).parent_path() / name.text();
  if (std::error_code ignored; name.text().empty() || !std::filesystem::exists(path, ignored)) {
    name.where().refuse("there is no file {}; `{}` is looked for in the scenario's folder",
                        quote(path.string()), name.key());
  }
  return path;
}

}  // namespace

Scenario read_scenario(const std::string& path) {
  const TomlValue file = TomlValue::read(path, 64 * mib);
  file.allow_keys({"config", "trace", "trace_queues", "seed", "nodes", "jobs"});
  // Not an initialiser: if that threw, GCC 12 would destroy the default configuration twice.
  Scenario scenario;
  scenario.nodes = read_nodes(file);
  if (const auto* value = file.find("config")) {
    scenario.config = job::read_cluster_config(file_beside(path, *value));
  }
  if (const auto* value = file.find("seed")) {
    using Seed = std::numeric_limits<std::int64_t>;
    scenario.seed = value->integer(Seed::min(), Seed::max());
  }
  if (const auto* tables = file.find("jobs")) {
    for (const TomlValue& table : tables->one_or_more()) {
      scenario.jobs.push_back(read_job(table, scenario.config, scenario.jobs.size() + 1));
    }
  }
  const TomlValue* const trace_queues = file.find("trace_queues");
  if (const auto* value = file.find("trace")) {
    read_trace(file_beside(path, *value), trace_queues, scenario);
  } else if (trace_queues != nullptr) {
    trace_queues->where().refuse("`trace_queues` is for a trace's jobs; add a `trace`, or remove it");
  }
  if (scenario.jobs.empty()) file.where().refuse("the scenario has no jobs; add [[jobs]] or a `trace`");
  return scenario;
}

}  // namespace shoal::simulator
