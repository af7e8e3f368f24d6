#include "simulator/traces.hpp"

#include <algorithm>
#include <map>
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
  std::set<std::string_view> paths;
  for (const Job& job : jobs) {
    if (!job::is_queue_path(job.spec.queue))
      job.where.refuse("{} is not a queue name", quote(job.spec.queue));
    for (std::string_view path = job.spec.queue; !path.empty(); path = parent_path(path)) paths.insert(path);
    if (paths.size() > job::max_queues)
      job.where.refuse("the trace has more than {} queues", job::max_queues);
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

std::vector<std::string> sorted_leaves(const ClusterConfig& config) {
  std::set<std::string_view> paths;
  for (const QueueConfig& queue : config.queues) paths.insert(queue.path);
  for (const QueueConfig& queue : config.queues) paths.erase(parent_path(queue.path));
  return {paths.begin(), paths.end()};
}

std::vector<std::string> read_leaves(const job::TomlValue& list, std::span<const std::string> leaves) {
  std::vector<std::string> chosen;
  for (const job::TomlValue& value : list.one_or_more()) {
    const std::string& name = chosen.emplace_back(value.scalar());
    if (std::ranges::binary_search(leaves, name)) continue;
    value.where().refuse("there is no queue {} that takes jobs{}", quote(name), suggest(name, leaves));
  }
  if (chosen.empty()) list.where().refuse("`trace_queues` is empty; name a queue, or leave it out");
  return chosen;
}

/// Moves the jobs whose queue is not a leaf to `others`. Users are dealt out in turn, each with all their
/// jobs.
void deal_out(std::span<Job> jobs, std::span<const std::string> leaves, std::span<const std::string> others) {
  std::map<std::string_view, std::size_t> turns;
  for (Job& job : jobs) {
    if (std::ranges::binary_search(leaves, job.spec.queue)) continue;
    if (others.empty()) {
      job.where.refuse(
          "the configuration has no queue for this job, which the trace puts in {}; choose one or more in "
          "the "
          "scenario, as in `trace_queues = [{}]`",
          quote(job.spec.queue), quote(leaves.front()));
    }
    job.spec.queue = others[turns.try_emplace(job.spec.user, turns.size()).first->second % others.size()];
  }
}

}  // namespace

void read_trace(const std::string& path, const job::TomlValue* other_queues, Scenario& scenario) {
  const Source source(path, gib);
  const bool is_json = source.first_character() == '{' || source.first_character() == '[';
  const std::size_t first = scenario.jobs.size();
  (is_json ? read_sls : read_swf)(source, scenario);
  const auto jobs = std::span(scenario.jobs).subspan(first);
  if (jobs.empty())
    source.whole().refuse("the trace has no jobs that ran; it should be an SWF log or a YARN SLS trace");

  ClusterConfig& config = scenario.config;
  if (is_json) {
    const bool declares_none = config.queues.size() == 1 && declares_queue(config, default_queue);
    if (declares_none && other_queues == nullptr) make_queues(config, jobs);
    for (Job& job : jobs) complete_queue_name(config, job.spec.queue);
  }
  const std::vector<std::string> leaves = sorted_leaves(config);
  std::vector<std::string> others;
  if (other_queues != nullptr) {
    others = read_leaves(*other_queues, leaves);
  } else if (!is_json && std::ranges::binary_search(leaves, default_queue)) {
    others.emplace_back(default_queue);
  }
  deal_out(jobs, leaves, others);
}

}  // namespace shoal::simulator
