#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/json.hpp"
#include "cli/print.hpp"
#include "cli/submission.hpp"

namespace shoal::cli {

void submit_command(Arguments& arguments) {
  JobOptions job(arguments);
  KeepOptions keep(arguments);
  AccessOption access(arguments);
  bool json = false;
  arguments.flag("--json", json, "Print the id as JSON");
  arguments.parse();

  if (keep.resumes()) job.expect_own_outputs();
  auto plan = job.plan();
  const SubmitMode mode{.keeping = keep.apply(job, plan)};
  Client client(access);
  const auto id = submit_plan(client, plan, mode);
  print(json ? job_id_json(id) : fmt::format("{}\n", id));
}

}  // namespace shoal::cli
