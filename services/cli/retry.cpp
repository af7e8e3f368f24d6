#include <fmt/core.h>

#include "cli/answers.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void retry_command(Arguments& arguments) {
  JobIdOperand operand(arguments);
  AccessOption access(arguments);
  bool json = false;
  arguments.flag("--json", json, "Print the new id as JSON");
  arguments.parse();

  const auto id = operand.value();
  const auto answer =
      Client(access).ask(msg::Message::SUBMITTED, [&](msg::Message::Builder out) { out.setRetry(id); });
  print(json ? job_id_json(answer->getSubmitted()) : fmt::format("{}\n", answer->getSubmitted()));
}

}  // namespace shoal::cli
