#include "simulator/traces.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "base/text.hpp"
#include "job/cluster_config.hpp"

namespace shoal::simulator {
namespace {

bool declares_queue(const ClusterConfig& config, std::string_view path) {
  return std::ranges::find(config.queues, path, &QueueConfig::path) != config.queues.end();
}

/// With no queues declared, those of the trace are made, with equal weights and no guarantees.
void make_queues(ClusterConfig& config, std::span<const Job> jobs) {
  constexpr std::size_t most_queues = 10'000;
  std::set<std::string_view> paths;
  for (const Job& job : jobs) {
    if (!job::is_queue_path(job.spec.queue))
      job.where.refuse("{} is not a queue name", quote(job.spec.queue));
    for (std::string_view path = job.spec.queue; !path.empty(); path = parent_path(path)) paths.insert(path);
    if (paths.size() > most_queues) job.where.refuse("the trace has more than {} queues", most_queues);
  }
  paths.erase(default_queue);
  if (!paths.empty()) config.queues.front().guarantee = 0;
  for (const std::string_view path : paths) config.queues.push_back({.path = std::string(path)});
}

/// YARN knows a leaf by the last part of its path, where no other has the same.
void complete_queue_name(const ClusterConfig& config, std::string& name) {
  if (declares_queue(config, name)) return;
  const auto ends_so = [suffix = '.' + name](const QueueConfig& queue) {
    return queue.path.ends_with(suffix);
  };
  if (std::ranges::count_if(config.queues, ends_so) == 1)
    name = std::ranges::find_if(config.queues, ends_so)->path;
}

}  // namespace

void read_trace(const std::string& path, Scenario& scenario) {
  const Source source(path);
  const bool is_json = source.first_character() == '{' || source.first_character() == '[';
  const std::size_t first = scenario.jobs.size();
  (is_json ? read_sls : read_swf)(source, scenario);
  const auto jobs = std::span(scenario.jobs).subspan(first);
  if (jobs.empty())
    source.whole().refuse("the trace has no jobs that ran; it should be an SWF log or a YARN SLS trace");

  ClusterConfig& config = scenario.config;
  if (is_json && config.queues.size() == 1 && declares_queue(config, default_queue))
    make_queues(config, jobs);
  for (Job& job : jobs) {
    if (is_json) complete_queue_name(config, job.spec.queue);
    if (!is_json && !declares_queue(config, job.spec.queue)) job.spec.queue = default_queue;
  }
}

}  // namespace shoal::simulator
