#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/system.hpp"

namespace shoal {

/// A child process to start in a group of its own, with default signal handling and only the descriptors
/// named here.
struct Launch {
  /// Both lists end in a null. A first argument with no slash is looked up in this process's `PATH`.
  char* const* arguments = nullptr;
  char* const* environment = nullptr;
  /// The child's descriptor `i` is this process's `descriptors[i]`, which is `i` itself or not in the list's
  /// range.
  std::vector<int> descriptors;
};

pid_t launch(const Launch& child);

/// The two blocking ends of a Unix stream socket.
std::pair<Fd, Fd> make_socket_pair();

/// Such as `exited with status 3` or `was killed by signal 11 (Segmentation fault)`.
std::string describe_exit(int wait_status);

/// The children of a process, and theirs, that have not yet exited.
std::vector<pid_t> live_descendants(pid_t root);

/// A descriptor that becomes readable when the process exits.
Fd watch_exit(pid_t pid);

/// Sends SIGKILL to a process and its descendants.
void kill_tree(pid_t root);
/// Sends SIGKILL to every process of a session.
void kill_session(pid_t session);

/// Whether a process and its descendants hold more memory than this, not counting mapped files or the root's
/// shared memory.
bool tree_exceeds_memory(pid_t root, std::uint64_t limit_bytes);

}  // namespace shoal
