#pragma once

#include <string>
#include <vector>

#include "job/location.hpp"
#include "placement/requests.hpp"
#include "resources/config.hpp"

namespace shoal::simulator {

// These bounds keep the virtual clock from overflowing, and a typing slip from using all memory.
inline constexpr Duration longest_time = std::chrono::hours(24 * 365 * 80);
inline constexpr std::uint32_t most_nodes = 65'000;
inline constexpr std::uint32_t most_tasks = 1'000'000'000;
inline constexpr std::size_t most_jobs = 10'000'000;

struct NodeGroup {
  std::uint32_t count = 1;
  NamedResources resources;
  Labels labels;
  job::Location where;
};

/// Tasks whose lengths are drawn evenly from one range.
struct TaskRun {
  std::uint32_t tasks = 1;
  Duration shortest{};
  Duration longest{};
};

struct Stage {
  placement::DemandSpec demand;
  std::vector<TaskRun> runs;  ///< In the order in which they start.
  std::uint32_t step = 0;     ///< It waits for the job's stages with a lower one.
};

struct Job {
  std::string name;
  placement::JobSpec spec;
  Duration submit{};
  std::vector<Stage> stages;  ///< At least one, by rising `step`.
  job::Location where;
};

struct Scenario {
  ClusterConfig config;
  std::uint64_t seed = 1;
  std::vector<NodeGroup> nodes;
  std::vector<Job> jobs;
  std::vector<std::string> notes;  ///< For the user: what a trace held that is left out.
};

/// Reads a scenario, with its configuration and its trace. Throws an `invalid` error with the file and line.
Scenario read_scenario(const std::string& path);

}  // namespace shoal::simulator
