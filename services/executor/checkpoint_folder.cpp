#include "executor/checkpoint_folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "base/system.hpp"
#include "base/text.hpp"

namespace shoal::executor {
namespace {

std::filesystem::path checkpoints_of_job(const std::string& job_folder, std::uint64_t job_token) {
  return std::filesystem::path(job_folder) / fmt::format(".shoal-checkpoints-{:016x}", job_token);
}

}  // namespace

std::string make_checkpoint_folder(msg::Stage::Reader stage) {
  const auto all = checkpoints_of_job(stage.getEnvironment().getFolder(), stage.getToken());
  const auto own = all / fmt::format("{}-{:016x}", stage.getIndex(), stage.getInputChecksum());
  const auto what = "cannot keep checkpoints in the job's folder " + quote(all.parent_path().native());
  for (const auto& folder : {all, own}) {
    if (::mkdir(folder.c_str(), S_IRWXU) < 0 && errno != EEXIST) throw_system_error(what);
  }
  return own;
}

void remove_checkpoints(const std::string& job_folder, std::uint64_t job_token) {
  std::error_code ignored;
  std::filesystem::remove_all(checkpoints_of_job(job_folder, job_token), ignored);
}

}  // namespace shoal::executor
