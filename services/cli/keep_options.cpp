#include "cli/keep_options.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <filesystem>

#include "base/system.hpp"
#include "job/job_file.hpp"
#include "job/plan_builder.hpp"

namespace shoal::cli {

KeepOptions::KeepOptions(Arguments& arguments) {
  arguments.flag("--keep-going", keep_going_,
                 "After a task fails, finish the others, and keep what they give");
  arguments.flag("--resume", resume_, "Run only what a job with --keep-going has left unfinished");
}

std::optional<Keeping> KeepOptions::apply(const JobOptions& job, job::Plan& plan) const {
  if (!keep_going_ && !resume_) return {};
  if (!std::holds_alternative<job::Discard>(plan.stages.back().work)) {
    plan.stages.push_back(job::discard_stage({}, plan.stages.back().labels));
    plan.stages.back().name = "discard#kept";
  }

  std::string definition = read_file(job.path(), job::max_job_file_bytes);
  auto settings = job.settings();
  // Of two for one name, the later counts.
  std::ranges::stable_sort(settings, {},
                           [](std::string_view setting) { return setting.substr(0, setting.find('=')); });
  for (const auto& setting : settings) definition += '\0' + setting;
  const std::string path = std::filesystem::weakly_canonical(job.path());
  return Keeping{fmt::format(".shoal-kept-{:016x}", XXH3_64bits(path.data(), path.size())),
                 XXH3_64bits(definition.data(), definition.size()), resume_};
}

}  // namespace shoal::cli
