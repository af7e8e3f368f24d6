#include <fmt/core.h>

#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void retry_command(Arguments& arguments) {
  const JobRequest job(arguments, "Print the new id as JSON");
  const auto answer = Client(job.access).ask(msg::Message::SUBMITTED, [&](msg::Message::Builder out) {
    out.setRetry(job.id);
  });
  print(job.json ? job_id_json(answer->getSubmitted()) : fmt::format("{}\n", answer->getSubmitted()));
}

}  // namespace shoal::cli
