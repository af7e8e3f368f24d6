#include "worker/cgroup.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "base/error.hpp"
#include "base/system.hpp"

namespace shoal::worker {
namespace {

/// A cgroup with children may hold no process itself.
constexpr auto worker_leaf = "/worker";

std::vector<std::string> words_in(const std::string& path) {
  std::ifstream file(path);
  return {std::istream_iterator<std::string>(file), {}};
}

template <class Value>
void set(const std::string& path, const Value& value) {
  const auto what = "cannot write " + path;
  const Fd file(checked(::open(path.c_str(), O_WRONLY | O_CLOEXEC), what));
  write_all(file.get(), fmt::format("{}", value), what);
}

/// For files that some kernels lack.
template <class Value>
void set_if_offered(const std::string& path, const Value& value) {
  std::ofstream(path) << value;
}

/// systemd marks what it delegates. Others hand a cgroup over by its owner, which says nothing about root.
bool is_delegated(const std::string& folder) {
  for (const char* mark : {"trusted.delegate", "user.delegate"}) {
    if (char value = 0; ::getxattr(folder.c_str(), mark, &value, 1) == 1) return value == '1';
  }
  struct stat status{};
  return ::stat(folder.c_str(), &status) == 0 && status.st_uid != 0 && status.st_uid == ::geteuid();
}

}  // namespace

std::optional<DelegatedCgroup> claim_delegated_cgroup() {
  // Beside version 1 there are more lines, and the memory controller is not ours.
  std::string line;
  std::getline(std::ifstream("/proc/self/cgroup"), line);
  if (!line.starts_with("0::")) return {};
  const auto folder = "/sys/fs/cgroup" + line.substr(3);
  if (!is_delegated(folder) || std::ranges::count(words_in(folder + "/cgroup.controllers"), "memory") == 0 ||
      words_in(folder + "/cgroup.procs").size() != 1)
    return {};
  ::mkdir((folder + worker_leaf).c_str(), 0755);
  try {
    set(folder + worker_leaf + "/cgroup.procs", ::getpid());
    set(folder + "/cgroup.subtree_control", "+memory");
  } catch (const Error&) {
    return {};  // As in a container that has it mounted read-only.
  }
  return DelegatedCgroup{folder};
}

MemoryGroup::MemoryGroup(DelegatedCgroup& parent)
    : parent_(parent), folder_(fmt::format("{}/task-{:016x}", parent.folder, random_u64())) {
  const auto what = "cannot make " + folder_;
  checked(::mkdir(folder_.c_str(), 0755), what);
}

MemoryGroup::MemoryGroup(DelegatedCgroup& parent, pid_t executor, std::uint64_t limit_bytes)
    : MemoryGroup(parent) {
  set(folder_ + "/memory.max", limit_bytes);
  set_if_offered(folder_ + "/memory.swap.max", 0);
  set(folder_ + "/memory.oom.group", 1);
  set(folder_ + "/cgroup.procs", executor);
}

MemoryGroup::~MemoryGroup() {
  set_if_offered(folder_ + "/cgroup.kill", 1);
  parent_.spent.push_back(folder_);
  std::erase_if(parent_.spent,
                [](const auto& folder) { return ::rmdir(folder.c_str()) == 0 || errno != EBUSY; });
}

void MemoryGroup::release(pid_t executor) const {
  set(parent_.folder + worker_leaf + "/cgroup.procs", executor);
}

bool MemoryGroup::was_exceeded() const {
  // `oom` counts only this group's own limit, and not a shortage of the whole machine.
  const auto events = words_in(folder_ + "/memory.events");
  const auto count = [&](std::string_view name) {
    const auto found = std::ranges::find(events, name);
    return found == events.end() ? 0 : std::stoll(*std::next(found));
  };
  return count("oom") > 0 && count("oom_kill") > 0;
}

}  // namespace shoal::worker
