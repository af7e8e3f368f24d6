#include <fmt/core.h>

#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/job_status.hpp"
#include "cli/json.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void cancel_command(Arguments& arguments) {
  JobIdOperand operand(arguments);
  AccessOption access(arguments);
  bool json = false;
  arguments.flag("--json", json, "Print the job's final status as JSON");
  arguments.parse();

  const auto id = operand.value();
  const auto answer = Client(access).ask_and_wait(msg::Message::JOB_STATUS,
                                                  [&](msg::Message::Builder out) { out.setCancel(id); });
  const auto status = answer->getJobStatus();
  if (json) print(status_json(status));
  if (status.getState() != msg::JobStatus::State::CANCELLED) {
    print_message(fmt::format("job {} had already {}\n", id, state_name(status)));
  }
}

}  // namespace shoal::cli
