#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/job_status.hpp"
#include "cli/json.hpp"
#include "cli/print.hpp"
#include "cli/table.hpp"

namespace shoal::cli {

void jobs_command(Arguments& arguments) {
  const ClusterRequest request(arguments);
  const auto answer =
      Client(request.access).ask(msg::Message::JOBS, [](msg::Message::Builder out) { out.setListJobs(0); });
  if (request.json) return print(jobs_json(answer->getJobs()));
  Table table;
  table.add({"ID", "NAME", "USER", "QUEUE", "STATE", "TIME"});
  for (const auto job : answer->getJobs()) {
    table.add({std::to_string(job.getId()), job.getName(), job.getUser(), job.getQueue(),
               std::string(state_name(job)), format_duration(elapsed(job))});
    table.mark_state(4);
  }
  print(table.text());
}

}  // namespace shoal::cli
