#include "cli/job_options.hpp"

#include "job/job_file.hpp"
#include "job/planner.hpp"
#include "operators/catalog.hpp"
#include "sql/preview.hpp"

namespace shoal::cli {

JobOptions::JobOptions(Arguments& arguments) {
  arguments.operand("JOB.toml", path_);
  arguments.repeated_option("--set", "NAME=VALUE", settings_, "Set one of the job's [params]; may repeat");
  arguments.flag("--overwrite", overwrite_, "Let the job replace outputs that exist");
}

job::Plan JobOptions::plan(job::TaskAccount account, bool explains) const {
  job::Plan plan = plan_unchecked(account);
  sql::preview_queries(plan, explains);
  return plan;
}

job::Plan JobOptions::plan_unchecked(job::TaskAccount account) const {
  const job::Job job = job::read_job(path_, settings_);
  job::Plan plan = job::make_plan(job, operators::catalog(), overwrite_);
  job::preflight(job, overwrite_ || own_outputs_, account);
  return plan;
}

}  // namespace shoal::cli
