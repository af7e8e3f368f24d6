#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/print.hpp"
#include "cli/submission.hpp"

namespace shoal::cli {

void submit_command(Arguments& arguments) {
  JobOptions job(arguments);
  AccessOption access(arguments);
  arguments.parse();

  const auto plan = job.plan();
  Client client(access);
  print(fmt::format("{}\n", submit_plan(client, plan, {})));
}

}  // namespace shoal::cli
