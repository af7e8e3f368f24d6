#include "cli/commands.hpp"
#include "cli/job_status.hpp"
#include "cli/json.hpp"
#include "cli/json_lines.hpp"
#include "cli/pages.hpp"
#include "cli/payloads.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void output_command(Arguments& arguments) {
  const JobRequest job(arguments, "Print each line, and then the final status, as JSON Lines");
  Client client(job.access);
  JsonLines lines(output_line_json);
  auto take = [&](msg::Page::Reader page) {
    const auto payloads = payloads_of(chunks_of(page));
    if (!job.json) return print_stored(payloads);
    for (const auto payload : payloads) print(lines.add(payload));
  };
  read_pages(client, job.id, true, [](msg::ReadPage::Builder request) { request.setOutput(); }, take);
  // A script must not take part of an answer for all of it.
  const auto answer =
      client.ask(msg::Message::JOB_STATUS, [&](msg::Message::Builder out) { out.setGetStatus(job.id); });
  if (job.json) print(lines.finish() + status_line_json(answer->getJobStatus()));
  require_success(answer->getJobStatus());
}

}  // namespace shoal::cli
