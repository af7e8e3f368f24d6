#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/job_status.hpp"

namespace shoal::cli {

void wait_command(Arguments& arguments) {
  JobIdOperand operand(arguments);
  AccessOption access(arguments);
  arguments.parse();

  const auto id = operand.value();
  const auto answer = Client(access).ask_through_restarts(
      msg::Message::JOB_STATUS, [&](msg::Message::Builder out) { out.setWait(id); });
  require_success(answer->getJobStatus());
}

}  // namespace shoal::cli
