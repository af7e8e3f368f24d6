#include "executor/handover.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <limits>

#include "base/error.hpp"
#include "base/start_failure.hpp"
#include "base/text.hpp"
#include "executor/command_line.hpp"
#include "executor/executor.hpp"
#include "programs/description.hpp"

namespace shoal::executor {
namespace {

/// A file with each frame after its size. The number is far above those of an executor that has run nothing.
constexpr int first_frames_fd = 63;

}  // namespace

void hand_over(const FirstFrames& frames) {
  const auto& [stage, slot, lease] = frames;
  const std::string path = stage->getStage().getProgram();
  auto variables = environment_of(stage->getStage());
  variables.push_back(fmt::format("CUDA_VISIBLE_DEVICES={}", view(slot->getSlot().getGpus())));
  const auto environment = programs::pointers_to(variables);

  constexpr std::string_view what = "cannot hand a lease to the program";
  const Fd file(checked(::memfd_create("shoal-lease", MFD_CLOEXEC), what));
  for (const auto& frame : frames) {
    const std::uint64_t size = frame.bytes().size();
    write_all(file.get(), {reinterpret_cast<const char*>(&size), sizeof size}, what);
    write_all(file.get(), frame.bytes(), what);
  }
  ::lseek(file.get(), 0, SEEK_SET);
  checked(::dup2(file.get(), first_frames_fd), what);
  checked(::dup2(program_errors_fd, STDERR_FILENO), what);
  std::vector<std::string> words{path, std::string(take_over_flag), std::to_string(sdk_version)};
  ::execve(path.c_str(), programs::pointers_to(words).data(), environment.data());
  const int error = errno;
  fail(Fault::invalid, "cannot start {}: {}", quote(path), explain_start_failure(path, error));
}

FirstFrames take_first_frames(const blocks::Arenas& arenas) {
  const Fd file(first_frames_fd);
  const std::string bytes =
      read_all(file.get(), "the first lease", std::numeric_limits<std::uint32_t>::max());
  std::string_view rest = bytes;
  FirstFrames frames;
  for (auto& frame : frames) {
    std::uint64_t size = 0;
    rest.copy(reinterpret_cast<char*>(&size), sizeof size);
    frame = blocks::Frame::copy_of(arenas, rest.substr(sizeof size, size));
    rest.remove_prefix(sizeof size + size);
  }
  return frames;
}

}  // namespace shoal::executor
