#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/runner.hpp"

namespace shoal::cli {

void run_command(Arguments& arguments) {
  JobOptions job(arguments);
  Runner runner(arguments);
  arguments.parse();

  runner.start();
  runner.run(job.plan());
}

}  // namespace shoal::cli
