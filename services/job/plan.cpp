#include "job/plan.hpp"

namespace shoal::job {

std::vector<StageIndex> sources_of(const Stage& stage) {
  std::vector<StageIndex> sources;
  if (const auto* chain = std::get_if<Chain>(&stage.work)) {
    if (const auto* files = std::get_if<FileSource>(&chain->source)) {
      sources.push_back(files->listing);
    } else {
      for (const BlockInput& input : std::get<std::vector<BlockInput>>(chain->source)) {
        sources.push_back(input.stage);
      }
    }
  }
  if (stage.refined_by) sources.push_back(*stage.refined_by);
  return sources;
}

}  // namespace shoal::job
