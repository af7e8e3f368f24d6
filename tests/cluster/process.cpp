#include "cluster/process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <limits>
#include <thread>

#include "base/error.hpp"
#include "base/processes.hpp"
#include "base/units.hpp"

namespace shoal::test {
namespace {

Fd memory_file(std::string_view content = {}) {
  Fd file(checked(::memfd_create("stream", MFD_CLOEXEC), "cannot make a stream"));
  write_all_at(file.get(), content, 0, "cannot fill a stream");
  // Several processes may share it.
  checked(::fcntl(file.get(), F_SETFL, O_APPEND), "cannot make a stream");
  return file;
}

std::string content_of(const Fd& file) {
  return read_file(fmt::format("/proc/self/fd/{}", file.get()), std::numeric_limits<std::size_t>::max());
}

Words environment_with(const Words& overrides) {
  Words variables = overrides;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const auto name = variable.substr(0, variable.find('=') + 1);
    const bool overridden =
        std::ranges::any_of(overrides, [&](const auto& other) { return other.starts_with(name); });
    if (!overridden && !name.starts_with("SHOAL_") && name != "CUDA_VISIBLE_DEVICES=")
      variables.emplace_back(variable);
  }
  return variables;
}

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

/// SHOAL_TEST_PATIENCE shortens it while a hang is being looked for.
Duration patience() {
  const char* stated = std::getenv("SHOAL_TEST_PATIENCE");
  return parse_duration(stated == nullptr ? "60s" : stated);
}

}  // namespace

void until(std::string_view what, const std::function<bool()>& condition) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + patience();
  for (auto pause = 1ms; !condition(); pause = std::min(pause + 1ms, 25ms)) {
    if (std::chrono::steady_clock::now() > deadline) fail(Fault::failed, "waited in vain until {}", what);
    std::this_thread::sleep_for(pause);
  }
}

Process::Process(Words arguments, const Setup& setup) : out_(memory_file()), err_(memory_file()) {
  const Fd input = memory_file(setup.input);
  arguments.insert(arguments.begin(), setup.program.begin(), setup.program.end());
  auto variables = environment_with(setup.variables);
  pid_ = launch(
      {.arguments = pointers_to(arguments).data(),
       .environment = pointers_to(variables).data(),
       .descriptors = {input.get(), setup.out_fd.value_or(out_.get()), setup.err_fd.value_or(err_.get())}});
}

bool Process::has_exited() {
  if (int raw = 0; !status_ && ::waitpid(pid_, &raw, WNOHANG) == pid_) {
    status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
  }
  return status_.has_value();
}

Outcome Process::wait() {
  try {
    until("shoal exits", [this] { return has_exited(); });
  } catch (const Error& error) {
    fail(Fault::failed, "{}; it said: {}", error.what(), err());
  }
  return {*status_, out(), err()};
}

void Process::signal(int number) {
  if (!has_exited()) ::kill(pid_, number);
}

void Process::kill_with_descendants() {
  if (has_exited()) return;
  // Stopped, it cannot start more, or report their deaths.
  ::kill(pid_, SIGSTOP);
  for (const pid_t descendant : live_descendants(pid_)) ::kill(descendant, SIGKILL);
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
  status_ = 128 + SIGKILL;
}

std::string Process::out() const { return content_of(out_); }

std::string Process::err() const { return content_of(err_); }

}  // namespace shoal::test
