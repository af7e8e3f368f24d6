#include <fmt/core.h>

#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void retry_command(Arguments& arguments) {
  JobIdOperand operand(arguments);
  AccessOption access(arguments);
  arguments.parse();

  const auto id = operand.value();
  const auto answer =
      Client(access).ask(msg::Message::SUBMITTED, [&](msg::Message::Builder out) { out.setRetry(id); });
  print(fmt::format("{}\n", answer->getSubmitted()));
}

}  // namespace shoal::cli
