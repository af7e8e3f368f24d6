#include "scheduler/brief.hpp"

#include <algorithm>
#include <numeric>

#include "files/rows.hpp"
#include "scheduler/stage_kinds.hpp"

namespace shoal::scheduler {
namespace {

constexpr std::size_t max_preferred_nodes = 64;
/// Each report would grow with their number.
constexpr std::uint32_t max_measured_partitions = 4096;

Brief::Source source_of(const JobGraph& graph, StageIndex stage) {
  Brief::Source source{stage, graph[stage].tasks};
  source.outputs.reserve(graph[stage].outputs.size());
  for (const auto& [first, output] : graph[stage].outputs) source.outputs.push_back(output);
  return source;
}

/// What the first task writes above its rows.
std::uint64_t header_bytes(const JobGraph& graph, const job::Chain& chain) {
  if (!chain.rows_as_text || chain.rows_as_text->header == job::RowsAsText::Header::none) return 0;
  for (const StageIndex listing : chain.rows_as_text->listings) {
    const auto& listed = graph[listing].refinement;
    if (const auto bytes = listed ? files::rows_of(listed->bytes).header.size() : 0) return bytes;
  }
  return 0;
}

/// Where each task of a writing stage starts in its file, and then the end; or nothing if that is not known.
std::vector<std::uint64_t> offsets_of(const JobGraph& graph, StageIndex writer) {
  const auto& plan = graph.plan().stages[writer];
  if (!writes_known_sizes(plan)) return {};
  const auto& sizes = graph[job::block_inputs(plan).front().stage].partition_bytes;
  if (sizes.size() != graph[writer].tasks) return {};
  std::vector<std::uint64_t> offsets{0};
  std::inclusive_scan(sizes.begin(), sizes.end(), std::back_inserter(offsets), std::plus{},
                      header_bytes(graph, std::get<job::Chain>(plan.work)));
  return offsets;
}

Brief::Gang gang_of(const JobGraph& graph, const job::Stage& plan) {
  Brief::Gang gang;
  if (const auto* call = job::gang_call_of(plan)) {
    for (const auto& input : call->inputs) {
      auto& listing = gang.listings.emplace_back();
      if (input.listing) listing = graph[*input.listing].refinement->bytes;
      if (input.listing && !input.files) listing.resize(files::rows_part(listing).size());
    }
  }
  return gang;
}

}  // namespace

Brief make_brief(const JobGraph& graph, StageId stage, const NamedResources& resources,
                 const Cluster& cluster) {
  const auto& plan = graph.plan().stages[stage.index];
  Brief brief{.stage = stage,
              .tasks = graph[stage.index].tasks,
              .partitions = plan.fanout.width_of ? graph[*plan.fanout.width_of].tasks : plan.fanout.count,
              .cluster_cores = cluster.size().cores,
              .largest_worker_cores = cluster.size().largest_worker_cores,
              .resources = resources,
              .encrypt_data = cluster.allocator.config().encrypt_data,
              .job_succeeded = graph.finished() && !graph.abandoned()};
  if (plan.gang) brief.gang = gang_of(graph, plan);
  if (job::is_query_round(plan)) brief.partitions = graph.planned_size(stage.index).partitions;
  if (const auto& lessons = graph[stage.index].lessons; !lessons.empty())
    brief.refinement = std::make_shared<Refinement>(Refinement{lessons});
  brief.measure_partitions = plan.fanout.width_of && !refines(plan) &&
                             brief.partitions <= max_measured_partitions &&
                             writes_known_sizes(graph.plan().stages[*plan.fanout.width_of]);
  if (const auto listing = job::listing_of(plan)) brief.listing = graph[*listing].refinement;
  if (plan.refined_by) brief.refinement = graph[*plan.refined_by].refinement;
  if (const auto* chain = std::get_if<job::Chain>(&plan.work); chain != nullptr && chain->rows_as_text) {
    for (const StageIndex listing : chain->rows_as_text->listings) {
      // Only a plan that the planner did not make names a listing that is yet to run.
      if (const auto& listed = graph[listing].refinement)
        brief.rows.emplace_back(files::rows_part(listed->bytes));
    }
  }
  for (const auto& input : job::block_inputs(plan)) {
    brief.input_checksum = 31 * brief.input_checksum + graph[input.stage].checksum;
    for (const auto& output : brief.sources.emplace_back(source_of(graph, input.stage)).outputs) {
      if (const auto* holder = cluster.find(output.worker)) {
        brief.holders.try_emplace(output.worker, holder->offer.data_address);
      }
    }
  }
  if (brief.sources.size() == 1) brief.sources.front().offsets = offsets_of(graph, stage.index);
  if (const auto* commit = std::get_if<job::Commit>(&plan.work)) {
    for (const auto& staged : commit->outputs) {
      auto& source = brief.sources.emplace_back(source_of(graph, staged.writer));
      source.offsets = offsets_of(graph, staged.writer);
      source.first_attempts = graph[staged.writer].highest_attempt == 0;
    }
  }
  return brief;
}

std::vector<placement::NodeId> nodes_near_input(const JobGraph& graph, StageIndex stage,
                                                const Cluster& cluster) {
  std::map<placement::NodeId, std::uint64_t> bytes;
  for (const auto& input : job::block_inputs(graph.plan().stages[stage])) {
    for (const auto& [first, output] : graph[input.stage].outputs) {
      if (const auto* holder = cluster.find(output.worker)) bytes[holder->node] += output.bytes;
    }
  }
  std::vector<placement::NodeId> nodes;
  nodes.reserve(bytes.size());
  for (const auto& [node, held] : bytes) nodes.push_back(node);
  std::ranges::stable_sort(nodes, std::greater{}, [&](placement::NodeId node) { return bytes[node]; });
  nodes.resize(std::min(nodes.size(), max_preferred_nodes));
  return nodes;
}

}  // namespace shoal::scheduler
