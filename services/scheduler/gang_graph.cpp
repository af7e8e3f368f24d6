// What a `JobGraph` does for gangs, whose ranks succeed or run again only as one attempt.

#include <algorithm>

#include "scheduler/job_graph.hpp"
#include "scheduler/stage_kinds.hpp"

namespace shoal::scheduler {
namespace {

bool is_failure(const Report& report) {
  return report.ending == Ending::failed || report.ending == Ending::crashed;
}

}  // namespace

Tries JobGraph::take_gang(StageIndex stage) {
  const auto& node = nodes_[stage];
  const auto all = *node.pending.first_within({0, node.tasks});
  begin(stage, all);
  return all.tries;
}

void JobGraph::regroup(StageIndex stage, Tries tries) {
  auto& node = nodes_[stage];
  tries.attempt = std::max(tries.attempt, node.first_valid_attempt + 1);
  node.gang_tries = tries;
  node.first_valid_attempt = node.highest_attempt = tries.attempt;
  // The old blocks are released only with the new ones: a release names no attempt, and is repeated on
  // replay.
  for (const auto& [first, output] : std::exchange(node.outputs, {})) forget(node, output);
  node.pending = node.finished = {};
  node.pending.add({{0, node.tasks}, tries});
  node.checksum = node.echoes = 0;
  node.breaking_up = false;
  changed_.push_back(stage);
}

void JobGraph::catch_up_with_gang(const Lease& lease) {
  const auto& node = nodes_[lease.stage.index];
  if (lease.attempt <= node.first_valid_attempt || node.tasks == 0 || node.complete()) return;
  Tries tries = node.gang_tries;
  tries.attempt = lease.attempt;
  regroup(lease.stage.index, tries);
}

void JobGraph::interrupt_broken_gangs() {
  for (StageIndex stage = 0; stage < nodes_.size(); ++stage) {
    const auto& node = nodes_[stage];
    if (!plan_.stages[stage].gang || node.pending.empty() || node.pending.size() == node.tasks) continue;
    interrupt(stage, *node.pending.first_within({0, node.tasks}),
              "a rank was gone when the scheduler restarted");
  }
}

bool JobGraph::may_be_echo(const Report& report) const {
  const auto stage = report.lease.stage.index;
  if (report.ending == Ending::stopped) return nodes_[stage].breaking_up;
  return report.ending == Ending::echo || (is_failure(report) && runs_a_command(plan_.stages[stage]));
}

void JobGraph::weigh_echoes(const Report& report, const std::string& worker_name) {
  auto& node = nodes_[report.lease.stage.index];
  if (report.done_end < report.lease.tasks.end) {
    // Reports may overtake each other, but all ranks count their time from the roster.
    if (node.echoes++ == 0 || (is_failure(report) && report.busy < node.suspect->first.busy))
      node.suspect.emplace(report, worker_name);
    node.breaking_up |= is_failure(report);
  }
  if (node.echoes == 0 || node.echoes + node.finished.size() < node.tasks) return;
  const auto [echo, worker] = *std::exchange(node.suspect, std::nullopt);
  count_failure(echo, {echo.lease.tasks, node.gang_tries}, worker);
}

bool JobGraph::lose_gang_blocks(WorkerId worker, StageIndex stage, LeaseId newer) {
  const auto& outputs = nodes_[stage].outputs;
  const auto lost = std::ranges::find_if(outputs, [&](const auto& entry) {
    return entry.second.worker == worker && entry.second.lease < newer;
  });
  if (lost == outputs.end()) return false;
  const Tasks tasks = lost->second.tasks;
  needed(stage) ? interrupt(stage, tasks, "its output was lost") : regroup(stage, tasks.tries);
  settle(stage);
  return true;
}

}  // namespace shoal::scheduler
