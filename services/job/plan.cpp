#include "job/plan.hpp"

namespace shoal::job {

std::vector<StageIndex> sources_of(const Stage& stage) {
  std::vector<StageIndex> sources;
  const auto* chain = std::get_if<Chain>(&stage.work);
  if (chain != nullptr && !std::holds_alternative<FileSource>(chain->source)) {
    for (const BlockInput& input : std::get<std::vector<BlockInput>>(chain->source))
      sources.push_back(input.stage);
  }
  for (const StageIndex planner : planners_of(stage)) sources.push_back(planner);
  return sources;
}

std::vector<StageIndex> planners_of(const Stage& stage) {
  std::vector<StageIndex> planners;
  if (const auto* chain = std::get_if<Chain>(&stage.work)) {
    if (const auto* files = std::get_if<FileSource>(&chain->source)) planners.push_back(files->listing);
  }
  if (const GangCall* gang = gang_call_of(stage)) {
    for (const GangInput& input : gang->inputs) {
      if (input.listing) planners.push_back(*input.listing);
    }
  }
  if (stage.refined_by) planners.push_back(*stage.refined_by);
  return planners;
}

}  // namespace shoal::job
