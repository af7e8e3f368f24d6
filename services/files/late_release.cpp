#include "files/late_release.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
#include <vector>

#include "base/descriptor_passing.hpp"
#include "base/units.hpp"

namespace shoal::files {
namespace {

constexpr off_t least_held_bytes = 8 * mib;
constexpr std::size_t most_held_files = 64;

/// NFS and FUSE keep an open file under a hidden name, so that its folder cannot be removed.
bool can_delete_open_files(const std::filesystem::path& path) {
  struct statfs system{};
  return ::statfs(path.c_str(), &system) == 0 &&
         (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC);
}

std::vector<Fd> open_large_files(const std::filesystem::path& path) {
  std::vector<Fd> files;
  const auto add = [&](const std::filesystem::path& name) {
    Fd file(::open(name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    struct stat status{};
    if (::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size >= least_held_bytes)
      files.push_back(std::move(file));
  };
  add(path);
  std::error_code error;
  std::filesystem::directory_iterator entry(path, error);
  for (std::size_t seen = 0; entry != end(entry) && seen < most_held_files; ++seen, entry.increment(error))
    add(entry->path());
  return files;
}

}  // namespace

// The files are sent to a socket, along with that socket itself. Once it is closed, only its own queue refers
// to it, and the kernel collects such cycles in a thread of its own.
// An older kernel does so within the last close, which is as slow as plain deletion.
LateRelease::LateRelease(const std::filesystem::path& path) {
  if (!can_delete_open_files(path)) return;
  const auto files = open_large_files(path);
  std::array<int, 2> ends{};
  if (files.empty() || ::socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends.data()) < 0) return;
  sender_.reset(ends[0]);
  holder_.reset(ends[1]);

  std::vector<int> sent{holder_.get()};
  for (const Fd& file : files) sent.push_back(file.get());
  send_with_descriptors(sender_.get(), {}, sent, MSG_DONTWAIT);
}

}  // namespace shoal::files
