#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/runner.hpp"

namespace shoal::cli {

void run_command(Arguments& arguments) {
  JobOptions job(arguments);
  Runner runner(arguments);
  arguments.parse();

  runner.keep_summary_off(job.path(), "the job file");
  runner.start();
  runner.run(job.plan(runner.embedded() ? job::TaskAccount::callers : job::TaskAccount::unknown));
}

}  // namespace shoal::cli
