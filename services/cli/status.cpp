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

std::string size_or_dash(std::uint64_t bytes) { return bytes == 0 ? "-" : format_size(bytes); }

std::string time_or_dash(std::int64_t nanoseconds) {
  return nanoseconds == 0 ? "-" : format_duration(Duration(nanoseconds));
}

std::string describe_stages(msg::JobStatus::Reader job) {
  Table stages;
  stages.add({"STAGE", "DONE", "RUNNING", "RETRIES", "TIME", "BUSY", "SKEW", "INPUT", "OUTPUT", "SPILLED",
              "MEMORY"});
  for (const auto stage : job.getStages()) {
    const auto ratio = skew(stage);
    stages.add({stage.getName(), done_of_all(stage), std::to_string(stage.getRunning()),
                std::to_string(stage.getRetries()), time_or_dash(stage.getElapsedNanoseconds()),
                time_or_dash(stage.getBusyNanoseconds()), ratio ? fmt::format("{:.1f}x", *ratio) : "-",
                size_or_dash(stage.getInputBytes()), size_or_dash(stage.getOutputBytes()),
                size_or_dash(stage.getSpilledBytes()), size_or_dash(stage.getPeakMemoryBytes())});
  }
  return stages.text();
}

std::string describe_status(msg::JobStatus::Reader job) {
  Table facts;
  facts.add({"job", std::to_string(job.getId())});
  facts.add({"name", job.getName()});
  facts.add({"user", job.getUser()});
  facts.add({"queue", job.getQueue()});
  facts.add({"state", std::string(state_name(job))});
  facts.mark_state(1);
  facts.add({"time", format_duration(elapsed(job))});
  if (job.getWaiting().size() > 0) facts.add({"waiting", job.getWaiting()});

  auto text = facts.text() + '\n' + describe_stages(job);
  if (job.getState() == msg::JobStatus::State::FAILED) {
    text += fmt::format("\n{}\n", printable(view(job.getFailure().getMessage())));
  }
  return text;
}

}  // namespace

void status_command(Arguments& arguments) {
  const JobRequest job(arguments);
  const auto answer = Client(job.access).ask(msg::Message::JOB_STATUS, [&](msg::Message::Builder out) {
    out.setGetStatus(job.id);
  });
  print(job.json ? status_json(answer->getJobStatus()) : describe_status(answer->getJobStatus()));
}

}  // namespace shoal::cli
