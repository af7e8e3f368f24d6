#include "job/preflight.hpp"

#include "files/permissions.hpp"
#include "job/graph.hpp"
#include "job/overlap.hpp"

namespace shoal::job {

void preflight(const Job& job, bool overwrite, TaskAccount account) {
  check_inputs_apart_from_outputs(job);
  const std::vector<bool> delayed = delayed_stages(job);
  for (JobStageIndex index = 0; index < job.stages.size(); ++index) {
    const JobStage& stage = job.stages[index];
    for (const JobInput& input : stage.inputs) {
      if (delayed[index] || input.upstream() != nullptr) continue;
      input.where.blame([&] {
        const auto& source = std::get<files::Input>(input.source);
        // DuckDB knows more formats, and the query's planning checks them.
        files::check_input(stage.query() != nullptr ? files::Input{source.patterns, "bytes"} : source);
        if (account == TaskAccount::callers) files::require_readable(source);
      });
    }
    if (!stage.output) continue;
    files::Output target = stage.output->target;
    target.overwrite = overwrite;
    stage.output->where.blame([&] {
      files::check_output(target);
      if (account == TaskAccount::callers) files::require_writable(target);
    });
  }
}

}  // namespace shoal::job
