#include "job/plan.hpp"

namespace shoal::job {

std::vector<StageIndex> sources_of(const Stage& stage) {
  std::vector<StageIndex> sources;
  sources.reserve(block_inputs(stage).size());
  for (const BlockInput& input : block_inputs(stage)) sources.push_back(input.stage);
  for (const StageIndex planner : planners_of(stage)) sources.push_back(planner);
  return sources;
}

std::vector<StageIndex> planners_of(const Stage& stage) {
  std::vector<StageIndex> planners;
  if (const auto listing = listing_of(stage)) planners.push_back(*listing);
  if (const GangCall* gang = gang_call_of(stage)) {
    for (const GangInput& input : gang->inputs) {
      if (input.listing) planners.push_back(*input.listing);
    }
  }
  if (stage.refined_by) planners.push_back(*stage.refined_by);
  return planners;
}

}  // namespace shoal::job
