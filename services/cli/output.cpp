#include "cli/answers.hpp"
#include "cli/commands.hpp"
#include "cli/job_status.hpp"
#include "cli/json_lines.hpp"
#include "cli/pages.hpp"
#include "cli/payloads.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void output_command(Arguments& arguments) {
  JobIdOperand operand(arguments);
  AccessOption access(arguments);
  bool json = false;
  arguments.flag("--json", json, "Print each line, and then the final status, as JSON Lines");
  arguments.parse();

  const auto id = operand.value();
  Client client(access);
  JsonLines lines(output_line_json);
  auto take = [&](msg::Page::Reader page) {
    const auto payloads = payloads_of(chunks_of(page));
    if (!json) return print_stored(payloads);
    for (const auto payload : payloads) print(lines.add(payload));
  };
  read_pages(client, id, true, [](msg::ReadPage::Builder request) { request.setOutput(); }, take);
  // A script must not take part of an answer for all of it.
  const auto answer =
      client.ask(msg::Message::JOB_STATUS, [&](msg::Message::Builder out) { out.setGetStatus(id); });
  if (json) print(lines.finish() + status_line_json(answer->getJobStatus()));
  require_success(answer->getJobStatus());
}

}  // namespace shoal::cli
