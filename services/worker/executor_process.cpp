#include "worker/executor_process.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/processes.hpp"
#include "executor/executor.hpp"

namespace shoal::worker {

ExecutorProcess::ExecutorProcess(const std::string& account, int socket, int pool, int scratch_folder) {
  constexpr std::string_view what = "cannot start an executor";
  const Fd nothing(checked(::open("/dev/null", O_RDWR | O_CLOEXEC), what));
  std::vector descriptors{nothing.get(), nothing.get(), STDERR_FILENO, socket, pool, scratch_folder};
  static_assert(executor::socket_fd == 3 && executor::pool_fd == 4 && executor::scratch_folder_fd == 5);
  // Low numbers would be overwritten in the child before their turn.
  std::vector<Fd> copies;
  for (int& descriptor : descriptors) {
    if (descriptor > executor::scratch_folder_fd) continue;
    descriptor =
        copies.emplace_back(checked(::fcntl(descriptor, F_DUPFD_CLOEXEC, descriptors.size()), what)).get();
  }

  std::array<std::string, 3> words{"shoal", "executor", account};
  const std::array<char*, 4> arguments{words[0].data(), words[1].data(),
                                       account.empty() ? nullptr : words[2].data()};
  pid_ = launch({.arguments = arguments.data(),
                 .environment = environ,
                 .descriptors = std::move(descriptors),
                 .new_session = true,
                 .program = "/proc/self/exe"});
  exit_signal_.reset(static_cast<int>(checked(::syscall(SYS_pidfd_open, pid_, 0), what)));
}

void ExecutorProcess::signal(bool force) {
  // Descendants that have left its session can be found only while it lives.
  if (force) {
    for (const pid_t descendant : live_descendants(pid_)) ::kill(descendant, SIGKILL);
  }
  ::kill(pid_, force ? SIGKILL : SIGTERM);
}

std::string ExecutorProcess::reap(bool had_work) {
  // Before the wait, while no other process can have its number.
  if (had_work) kill_session(pid_);
  int status = 0;
  checked(::waitpid(pid_, &status, 0), "cannot learn how an executor ended");
  return describe_exit(status);
}

}  // namespace shoal::worker
