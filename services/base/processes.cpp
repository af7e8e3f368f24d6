#include "base/processes.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "base/start_failure.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace shoal {
namespace {

/// The names in a folder of /proc. Processes vanish at any moment, so errors only shorten the list.
std::vector<pid_t> numbered_entries(const std::string& folder) {
  std::vector<pid_t> numbers;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (const pid_t number = std::atoi(entry->path().filename().c_str()); number > 0)
      numbers.push_back(number);
  }
  return numbers;
}

/// What follows `key` on its line in one of a process's files, or nothing.
std::string process_field(pid_t pid, std::string_view file, std::string_view key) {
  std::ifstream lines(fmt::format("/proc/{}/{}", pid, file));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return {};
}

}  // namespace

pid_t launch(const Launch& child) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int target = 0;
  for (const int source : child.descriptors) posix_spawn_file_actions_adddup2(&actions, source, target++);
  posix_spawn_file_actions_addclosefrom_np(&actions, target);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  pid_t pid = 0;
  const char* program = child.arguments[0];
  const int error = ::posix_spawnp(&pid, program, &actions, &attributes, child.arguments, child.environment);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    fail(Fault::failed, "cannot start {}: {}", quote(program), explain_start_failure(program, error));
  }
  return pid;
}

std::pair<Fd, Fd> make_socket_pair() {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "cannot make a socket");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::string describe_exit(int wait_status) {
  if (WIFEXITED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  return fmt::format("was killed by signal {} ({})", WTERMSIG(wait_status),
                     ::strsignal(WTERMSIG(wait_status)));
}

std::vector<pid_t> live_descendants(pid_t root) {
  std::vector<pid_t> family{root};
  for (std::size_t i = 0; i < family.size(); ++i) {
    const auto threads = fmt::format("/proc/{}/task", family[i]);
    for (const pid_t thread : numbered_entries(threads)) {
      std::ifstream children(fmt::format("{}/{}/children", threads, thread));
      for (pid_t child = 0; children >> child;) family.push_back(child);
    }
  }
  std::erase_if(family, [&](pid_t pid) {
    const auto state = process_field(pid, "status", "State:\t");
    return pid == root || state.empty() || state.starts_with('Z');
  });
  return family;
}

Fd watch_exit(pid_t pid) {
  return Fd(static_cast<int>(checked(::syscall(SYS_pidfd_open, pid, 0), "cannot watch a process")));
}

void kill_tree(pid_t root) {
  // They can be found only while the root lives.
  for (const pid_t descendant : live_descendants(root)) ::kill(descendant, SIGKILL);
  ::kill(root, SIGKILL);
}

void kill_session(pid_t session) {
  for (const pid_t pid : numbered_entries("/proc")) {
    if (::getsid(pid) == session) ::kill(pid, SIGKILL);
  }
}

bool tree_exceeds_memory(pid_t root, std::uint64_t limit_bytes) {
  auto descendants = live_descendants(root);
  // Until a launched child runs its program, it has the root's name and shows the root's memory as its own.
  const auto name_of = [](pid_t pid) { return process_field(pid, "comm", ""); };
  std::erase_if(descendants, [&, root_name = name_of(root)](pid_t pid) { return name_of(pid) == root_name; });
  const auto exceeds = [&](std::string_view file, std::string_view anonymous, std::string_view shared) {
    const auto bytes = [&](pid_t pid, std::string_view key) {
      return std::strtoull(process_field(pid, file, key).c_str(), nullptr, 10) * kib;
    };
    auto total = bytes(root, anonymous);
    for (const pid_t pid : descendants) total += bytes(pid, anonymous) + bytes(pid, shared);
    return total > limit_bytes;
  };
  // The first sum is cheap, but counts a page once for each forked process that shares it.
  return exceeds("status", "RssAnon:", "RssShmem:") && exceeds("smaps_rollup", "Pss_Anon:", "Pss_Shmem:");
}

}  // namespace shoal
