#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "job/names.hpp"
#include "simulator/traces.hpp"
#include "simulator/yarn_names.hpp"

namespace shoal::simulator {
namespace {

using std::chrono::milliseconds;

/// Traces count from 0, or from 1970.
Duration sls_time(const JsonValue& value) {
  return milliseconds(value.integer(0, std::chrono::duration_cast<milliseconds>(longest_time).count()));
}

std::string sls_text(const JsonValue& object, std::string_view key, std::string_view otherwise) {
  const JsonValue* const value = object.find(key);
  if (value == nullptr || trimmed(value->text()).empty()) return std::string(otherwise);
  if (!job::fits_as_name(trimmed(value->text()))) {
    value->where.refuse(R"("{}" must be a name of up to {} bytes with no control characters)", key,
                        job::max_name_bytes);
  }
  return std::string(trimmed(value->text()));
}

std::uint32_t sls_count(const JsonValue& object, std::string_view key, std::uint32_t most) {
  const JsonValue* const value = object.find(key);
  return value == nullptr ? 1 : value->integer(1, most);
}

Duration container_length(const JsonValue& task) {
  for (const char* key : {"container.duration.ms", "duration.ms"}) {
    if (const auto* value = task.find(key)) return sls_time(*value);
  }
  const JsonValue* const start = task.find("container.start.ms");
  const JsonValue* const end = task.find("container.end.ms");
  if (start == nullptr || end == nullptr) {
    task.where.refuse(
        R"(a task needs "container.duration.ms", or "container.start.ms" and "container.end.ms")");
  }
  if (sls_time(*end) < sls_time(*start)) end->where.refuse("the container ends before it starts");
  return sls_time(*end) - sls_time(*start);
}

/// Any key of a container that is not one of these names a resource.
NamedResources container_resources(const JsonValue& task) {
  constexpr std::string_view prefix = "container.";
  constexpr auto settings =
      std::to_array<std::string_view>({"host", "start.ms", "end.ms", "duration.ms", "priority", "type",
                                       "execution.type", "allocation.id", "request.delay"});
  NamedResources resources;
  for (const JsonValue& value : task.entries()) {
    if (!value.key.starts_with(prefix) || value.kind == JsonValue::Kind::null) continue;
    const std::string_view name = std::string_view(value.key).substr(prefix.size());
    if (std::ranges::find(settings, name) == settings.end()) add_yarn_amount(resources, name, value);
  }
  return resources;
}

/// Containers of one type and size make a stage, and reducers wait for the rest.
std::vector<Stage> sls_stages(const JsonValue& tasks, const ClusterConfig& config) {
  std::vector<Stage> stages;
  std::uint64_t total = 0;
  for (const JsonValue& task : tasks.list()) {
    const std::string type = sls_text(task, "container.type", "map");
    NamedResources resources = charge_for(config, "", container_resources(task));
    if (resources.empty()) task.where.refuse("the container asks for nothing; give it some vcores");
    auto stage = std::ranges::find_if(stages, [&](const Stage& other) {
      return other.demand.name == type && other.demand.resources == resources;
    });
    if (stage == stages.end()) {
      constexpr std::size_t most_stages = 1000;
      if (stages.size() == most_stages)
        task.where.refuse("a job's containers have {} types and sizes at most", most_stages);
      stage =
          stages.insert(stage, {.demand = {type, std::move(resources)}, .step = type == "reduce" ? 1U : 0U});
    }
    const Duration length = container_length(task);
    stage->runs.push_back({sls_count(task, "count", most_tasks), length, length});
    total += stage->runs.back().tasks;
    if (total > most_tasks) task.where.refuse("a job has {} tasks at most", most_tasks);
  }
  std::ranges::stable_sort(stages, {}, &Stage::step);
  return stages;
}

/// Returns false for a job with no tasks.
bool add_sls_job(const JsonValue& object, Scenario& scenario) {
  // A trace may begin with the size of its cluster, which the scenario's nodes replace.
  if (object.find("num.nodes") != nullptr) return true;
  const JsonValue* const start = object.find("job.start.ms");
  if (start == nullptr)
    object.where.refuse(R"(this is not a job of a YARN SLS trace: it has no "job.start.ms")");
  const JsonValue* const tasks = object.find("job.tasks");
  if (tasks == nullptr || tasks->list().empty()) return false;

  Job job{.spec = {.queue = std::string(without_root(sls_text(object, "job.queue.name", default_queue))),
                   .user = sls_text(object, "job.user", "default")},
          .submit = sls_time(*start),
          .stages = sls_stages(*tasks, scenario.config),
          .where = object.where};
  const std::string name = sls_text(object, "job.id", fmt::format("job-{}", scenario.jobs.size() + 1));
  const std::uint32_t copies = sls_count(object, "job.count", most_jobs);
  if ((scenario.jobs.size() + copies * tasks->list().size()) > most_jobs && copies > 1) {
    object.where.refuse(R"("job.count" makes too many jobs and tasks to hold; lower it)");
  }
  if (scenario.jobs.size() >= most_jobs) object.where.refuse("a scenario has {} jobs at most", most_jobs);
  for (std::uint32_t copy = 1; copy <= copies; ++copy) {
    job.name = copies == 1 ? name : fmt::format("{}.{}", name, copy);
    scenario.jobs.push_back(job);
  }
  return true;
}

}  // namespace

void read_sls(const Source& source, Scenario& scenario) {
  const std::size_t first = scenario.jobs.size();
  std::size_t left_out = 0;
  for_each_json(source, [&](const JsonValue& object) { left_out += add_sls_job(object, scenario) ? 0 : 1; });
  if (left_out > 0)
    scenario.notes.push_back(fmt::format("left out {} of the trace's jobs, which have no tasks", left_out));

  // As in YARN's own simulator, the first job arrives at once.
  const auto jobs = std::span(scenario.jobs).subspan(first);
  Duration earliest = longest_time;
  for (const Job& job : jobs) earliest = std::min(earliest, job.submit);
  for (Job& job : jobs) job.submit -= earliest;
}

}  // namespace shoal::simulator
