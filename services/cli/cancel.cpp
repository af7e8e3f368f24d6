#include <fmt/core.h>

#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/job_status.hpp"
#include "cli/json.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void cancel_command(Arguments& arguments) {
  const JobRequest job(arguments, "Print the job's final status as JSON");
  const auto answer =
      Client(job.access).ask_and_wait(msg::Message::JOB_STATUS, [&](msg::Message::Builder out) {
        out.setCancel(job.id);
      });
  const auto status = answer->getJobStatus();
  if (job.json) print(status_json(status));
  if (status.getState() != msg::JobStatus::State::CANCELLED) {
    print_message(fmt::format("job {} had already {}\n", job.id, state_name(status)));
  }
}

}  // namespace shoal::cli
