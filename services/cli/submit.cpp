#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/print.hpp"
#include "cli/submission.hpp"

namespace shoal::cli {

void submit_command(Arguments& arguments) {
  JobOptions job(arguments);
  KeepOptions keep(arguments);
  AccessOption access(arguments);
  arguments.parse();

  if (keep.resumes()) job.expect_own_outputs();
  auto plan = job.plan();
  const SubmitMode mode{.keeping = keep.apply(job, plan)};
  Client client(access);
  print(fmt::format("{}\n", submit_plan(client, plan, mode)));
}

}  // namespace shoal::cli
