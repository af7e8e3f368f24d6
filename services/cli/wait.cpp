#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/job_status.hpp"
#include "cli/json.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void wait_command(Arguments& arguments) {
  const JobRequest job(arguments, "Print the job's final status as JSON");
  const auto answer =
      Client(job.access).ask_through_restarts(msg::Message::JOB_STATUS, [&](msg::Message::Builder out) {
        out.setWait(job.id);
      });
  if (job.json) print(status_json(answer->getJobStatus()));
  require_success(answer->getJobStatus());
}

}  // namespace shoal::cli
