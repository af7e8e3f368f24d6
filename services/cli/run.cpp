#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/runner.hpp"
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
  // Loading DuckDB takes longer than a small query. So if the job itself checks its query first, this process
  // does so only while that waits for a worker, or to word a refusal.
  const bool checks_itself = sql::starts_with_its_check(plan);
  if (!checks_itself) sql::preview_queries(plan, false);
  runner.set_keeping(keep.apply(job, plan));
  if (!checks_itself) return runner.run(std::move(plan));
  const std::function<void()> check = [&] { sql::preview_queries(plan, false); };
  try {
    runner.run(plan, {}, runner.embedded() ? nullptr : check);
  } catch (const Error& error) {
    if (error.fault() == Fault::invalid) check();
    throw;
  }
}

}  // namespace shoal::cli
