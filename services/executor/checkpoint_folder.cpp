#include "executor/checkpoint_folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "base/system.hpp"
#include "base/text.hpp"

namespace shoal::executor {
namespace {

std::filesystem::path checkpoints_of_job(msg::Stage::Reader stage) {
  return std::filesystem::path(stage.getEnvironment().getFolder().cStr()) /
         fmt::format(".shoal-checkpoints-{:016x}", stage.getToken());
}

}  // namespace

std::string make_checkpoint_folder(msg::Stage::Reader stage) {
  const auto all = checkpoints_of_job(stage);
  const auto own = all / fmt::format("{}-{:016x}", stage.getIndex(), stage.getInputChecksum());
  const auto what = "cannot keep checkpoints in the job's folder " + quote(all.parent_path().native());
  for (const auto& folder : {all, own}) {
    if (::mkdir(folder.c_str(), S_IRWXU) < 0 && errno != EEXIST) throw_system_error(what);
  }
  return own;
}

void remove_checkpoints(msg::Stage::Reader any_stage) {
  std::error_code ignored;
  std::filesystem::remove_all(checkpoints_of_job(any_stage), ignored);
}

}  // namespace shoal::executor
