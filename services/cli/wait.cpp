#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/job_status.hpp"
#include "cli/json.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void wait_command(Arguments& arguments) {
  JobIdOperand operand(arguments);
  AccessOption access(arguments);
  bool json = false;
  arguments.flag("--json", json, "Print the job's final status as JSON");
  arguments.parse();

  const auto id = operand.value();
  const auto answer = Client(access).ask_through_restarts(
      msg::Message::JOB_STATUS, [&](msg::Message::Builder out) { out.setWait(id); });
  if (json) print(status_json(answer->getJobStatus()));
  require_success(answer->getJobStatus());
}

}  // namespace shoal::cli
