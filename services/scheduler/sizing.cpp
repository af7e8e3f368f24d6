#include "scheduler/sizing.hpp"

#include <algorithm>

#include "base/lease_time.hpp"
#include "base/units.hpp"
#include "scheduler/stage_kinds.hpp"

namespace shoal::scheduler {
namespace {

/// An operator is through with less than this before a second task would have started.
constexpr std::uint64_t least_task_bytes = 256 * kib;
/// A task that holds its input is quickest while that is small.
constexpr std::uint64_t most_held_bytes = 16 * mib;
/// Past this, tasks spill instead: each producer keeps a block open for every partition.
constexpr std::uint64_t most_automatic_tasks = 4096;
/// With less, a rank's messages cost more than its help is worth.
constexpr std::uint64_t least_rank_bytes = 4 * mib;
/// A larger gang waits long for its room, so it must be asked for.
constexpr std::uint64_t most_automatic_ranks = 64;

/// Nothing if the stage has no input.
std::optional<std::uint64_t> input_bytes(const JobGraph& graph, StageIndex stage) {
  const auto& plan = graph.plan().stages[stage];
  if (const auto listing = job::listing_of(plan)) return graph[*listing].refinement->input_bytes;
  if (job::query_of(plan) != nullptr) return graph[*plan.refined_by].refinement->input_bytes;
  std::optional<std::uint64_t> bytes;
  for (const auto& input : job::block_inputs(plan))
    bytes = bytes.value_or(0) + graph[input.stage].output_bytes;
  if (const auto* gang = job::gang_call_of(plan)) {
    for (const auto& input : gang->inputs) {
      if (input.files) bytes = bytes.value_or(0) + graph[*input.listing].refinement->input_bytes;
    }
  }
  return bytes;
}

}  // namespace

std::uint32_t automatic_width(const JobGraph& graph, StageIndex stage, StageIndex producer,
                              ClusterSize cluster) {
  const auto& stages = graph.plan().stages;
  const auto bytes = input_bytes(graph, producer);
  // A command may make much of little, or take long over it.
  const bool predictable = bytes && job::block_inputs(stages[stage]).size() == 1 &&
                           !runs_a_command(stages[producer]) && !runs_a_command(stages[stage]);
  std::uint64_t tasks = cluster.cores;
  if (predictable) tasks = std::min(tasks, divide_up(*bytes, least_task_bytes));
  if (bytes && stages[stage].width.holds_input) {
    const auto held_bytes = std::clamp(cluster.core_memory_bytes / 4, mib, most_held_bytes);
    if (*bytes > tasks * held_bytes) tasks = round_up(divide_up(*bytes, held_bytes), cluster.cores);
  }
  return std::clamp<std::uint64_t>(tasks, 1, most_automatic_tasks);
}

std::uint32_t automatic_ranks(const JobGraph& graph, StageIndex stage) {
  return std::clamp<std::uint64_t>(input_bytes(graph, stage).value_or(0) / least_rank_bytes, 1,
                                   most_automatic_ranks);
}

void round_to_gpu_shares(NamedResources& each) {
  const auto gpu = each.find("gpu");
  if (gpu == each.end() || gpu->second == 0) return;
  Amount& amount = gpu->second;
  amount = amount < whole_unit ? whole_unit / (whole_unit / amount)
                               : (amount + whole_unit - 1) / whole_unit * whole_unit;
}

std::uint32_t known_width(const JobGraph& graph, StageIndex stage) {
  const auto& stages = graph.plan().stages;
  const auto listing = job::listing_of(stages[stage]);
  return std::max(
      {graph[stage].tasks, listing ? std::get<job::Listing>(stages[*listing].work).goal.tasks : 0, 1U});
}

std::uint32_t lease_size(const StageState& stage, std::uint32_t slots, ClusterSize cluster) {
  if (!stage.task_time) return 1;
  const std::int64_t in_time = lease_time(cluster.cores) / std::max(*stage.task_time, Duration{1});
  return std::max<std::int64_t>(1, std::min<std::int64_t>(in_time, stage.pending.size() / slots));
}

}  // namespace shoal::scheduler
