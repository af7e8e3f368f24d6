#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/runner.hpp"

namespace shoal::cli {

void run_command(Arguments& arguments) {
  JobOptions job(arguments);
  KeepOptions keep(arguments);
  Runner runner(arguments);
  runner.take_json_flag(arguments);
  arguments.parse();

  runner.keep_summary_off(job.path(), "the job file");
  runner.start();
  if (keep.resumes()) job.expect_own_outputs();
  auto plan = job.plan(runner.embedded() ? job::TaskAccount::callers : job::TaskAccount::unknown);
  runner.set_keeping(keep.apply(job, plan));
  runner.run(std::move(plan));
}

}  // namespace shoal::cli
