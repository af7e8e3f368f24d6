#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/job_status.hpp"
#include "cli/json.hpp"
#include "cli/print.hpp"
#include "cli/table.hpp"

namespace shoal::cli {
namespace {

std::string describe_status(msg::JobStatus::Reader job) {
  Table facts;
  facts.add({"job", std::to_string(job.getId())});
  facts.add({"name", job.getName()});
  facts.add({"user", job.getUser()});
  facts.add({"queue", job.getQueue()});
  facts.add({"state", std::string(state_name(job))});
  facts.add({"time", format_duration(elapsed(job))});
  if (job.getWaiting().size() > 0) facts.add({"waiting", job.getWaiting()});

  Table stages;
  stages.add({"STAGE", "DONE", "RUNNING", "OUTPUT", "BUSY"});
  for (const auto stage : job.getStages()) {
    stages.add({stage.getName(), done_of_all(stage), std::to_string(stage.getRunning()),
                format_size(stage.getOutputBytes()), format_duration(Duration(stage.getBusyNanoseconds()))});
  }

  auto text = facts.text() + '\n' + stages.text();
  if (job.getState() == msg::JobStatus::State::FAILED) {
    text += fmt::format("\n{}\n", printable(view(job.getFailure().getMessage())));
  }
  return text;
}

}  // namespace

void status_command(Arguments& arguments) {
  JobIdOperand operand(arguments);
  AccessOption access(arguments);
  bool json = false;
  arguments.flag("--json", json, "Print JSON");
  arguments.parse();

  const auto id = operand.value();
  const auto answer =
      Client(access).ask(msg::Message::JOB_STATUS, [&](msg::Message::Builder out) { out.setGetStatus(id); });
  print(json ? status_json(answer->getJobStatus()) : describe_status(answer->getJobStatus()));
}

}  // namespace shoal::cli
