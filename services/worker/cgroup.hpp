#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// Limits on memory that the kernel keeps, through version 2 of cgroups.
namespace shoal::worker {

struct DelegatedCgroup {
  std::string folder;
  /// Children that could not be removed yet, since their processes were still dying.
  std::vector<std::string> spent;
};

/// If this process's cgroup is delegated to it, with the memory controller, moves the process into a child.
/// Call it before there are other processes.
std::optional<DelegatedCgroup> claim_delegated_cgroup();

/// A cgroup for one executor and its descendants, who are killed together when they exceed its limit. What
/// the executor held before it came in is not counted.
class MemoryGroup {
 public:
  MemoryGroup(DelegatedCgroup& parent, pid_t executor, std::uint64_t limit_bytes);
  /// Kills whatever is still in it.
  ~MemoryGroup();
  MemoryGroup(const MemoryGroup&) = delete;
  MemoryGroup& operator=(const MemoryGroup&) = delete;

  /// Moves the executor back beside the worker.
  void release(pid_t executor) const;
  [[nodiscard]] bool was_exceeded() const;

 private:
  explicit MemoryGroup(DelegatedCgroup& parent);

  DelegatedCgroup& parent_;
  std::string folder_;
};

}  // namespace shoal::worker
