#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "job/location.hpp"

namespace shoal::simulator {

/// Times count from the start of the simulation.
struct JobReport {
  std::string name;
  std::string queue;
  std::string user;
  Duration submit{};
  std::optional<Duration> start;  ///< Of its first task.
  std::optional<Duration> finish;
  std::uint64_t preemptions = 0;
  std::uint64_t timeouts = 0;  ///< Tasks that were stopped at their time limit.
  double busy_seconds = 0;     ///< Summed over its finished tasks: how long they ran,
  double elapsed_seconds = 0;  ///< and how long they took, with their waits.
  std::string stuck;           ///< Why it could not finish, if so.
  job::Location where;
};

/// A parent's figures include its children's.
struct QueueReport {
  std::string path;
  std::uint32_t depth = 0;
  bool leaf = true;
  std::uint64_t jobs = 0;
  std::uint64_t preemptions = 0;
  /// From a job's submission to its first task's start.
  Duration mean_wait{};
  Duration p95_wait{};
  Duration max_wait{};
  /// For how long it had tasks waiting and less than its guarantee.
  Duration under_guarantee{};
  /// Jain's index of the part of their time that each user's tasks ran. It is 1 if all were slowed alike.
  double fairness = 1;
  /// For each of the report's types, the mean part of the cluster that it used.
  std::vector<double> utilisation;
  /// The same for each `Report::step`; the last may be shorter.
  std::vector<std::vector<double>> timeline;
};

struct Report {
  std::uint64_t placements = 0;
  std::uint64_t preemptions = 0;
  Duration makespan{};
  Duration step{};
  std::vector<std::string> types;  ///< Those that the nodes have.
  std::vector<double> utilisation;
  std::vector<QueueReport> queues;  ///< Each is followed by its descendants.
  std::vector<JobReport> jobs;      ///< In the scenario's order.
};

/// Fills in the figures that follow from the jobs' and from the queues' utilisation.
void summarise(Report& report);

std::string report_json(const Report& report);

/// An SVG image with a panel for each resource type, in which the queues' use is stacked over time.
std::string report_svg(const Report& report);

}  // namespace shoal::simulator
