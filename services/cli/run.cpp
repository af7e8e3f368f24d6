#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/late_check.hpp"
#include "sql/preview.hpp"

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
  auto plan = job.plan_unchecked(runner.embedded() ? job::TaskAccount::callers : job::TaskAccount::unknown);
  const bool checks_itself = sql::starts_with_its_check(plan);
  if (!checks_itself) sql::preview_queries(plan, false);
  runner.set_keeping(keep.apply(job, plan));
  checks_itself ? run_checking_late(runner, std::move(plan)) : runner.run(std::move(plan));
}

}  // namespace shoal::cli
