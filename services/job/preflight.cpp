#include "job/preflight.hpp"

#include "job/graph.hpp"

namespace shoal::job {

void preflight(const Job& job, bool overwrite) {
  const std::vector<bool> delayed = delayed_stages(job);
  for (JobStageIndex index = 0; index < job.stages.size(); ++index) {
    const JobStage& stage = job.stages[index];
    for (const JobInput& input : stage.inputs) {
      if (delayed[index] || input.upstream() != nullptr) continue;
      input.where.blame([&] { files::check_input(std::get<files::Input>(input.source)); });
    }
    if (!stage.output) continue;
    files::Output target = stage.output->target;
    target.overwrite = overwrite;
    stage.output->where.blame([&] { files::check_output(target); });
  }
}

}  // namespace shoal::job
