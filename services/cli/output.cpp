#include "cli/commands.hpp"
#include "cli/job_status.hpp"
#include "cli/pages.hpp"
#include "cli/payloads.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void output_command(Arguments& arguments) {
  JobIdOperand operand(arguments);
  AccessOption access(arguments);
  arguments.parse();

  const auto id = operand.value();
  Client client(access);
  read_pages(
      client, id, true, [](msg::ReadPage::Builder request) { request.setOutput(); },
      [](std::span<const std::string_view> chunks) { print(payloads_of(chunks)); });
  // A script must not take part of an answer for all of it.
  const auto answer =
      client.ask(msg::Message::JOB_STATUS, [&](msg::Message::Builder out) { out.setGetStatus(id); });
  require_success(answer->getJobStatus());
}

}  // namespace shoal::cli
