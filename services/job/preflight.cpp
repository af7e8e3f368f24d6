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
        // DuckDB and programs know more formats, and check them when they list the files.
        const bool knows_more = stage.query() != nullptr || !stage.program.offers.formats.empty();
        files::check_input(knows_more ? files::Input{source.patterns, "bytes"} : source);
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
