#include "files/staging.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"
#include "files/destination.hpp"
#include "files/names.hpp"

namespace shoal::files {

namespace fs = std::filesystem;

namespace {

fs::path removal_path(fs::path folder) { return folder += "-removed"; }

}  // namespace

std::string piece_name(LeaseId lease, TaskIndex first_task) {
  return fmt::format("{:x}-{}", raw(lease), first_task);
}

std::string seal_name(const std::string& piece) { return piece + "-sealed"; }

std::string cannot_write(const Output& output) { return "cannot write " + quote(output.path); }

Fd open_staging_folder(const Output& output, std::uint64_t token) {
  const auto what = cannot_write(output);
  auto above = on_output(output, [&] { return destination_of(output); });
  for (;;) {
    above = above.parent_path();
    const auto folder = above / staging_name(token);
    // Only the owner gets in, since the output may end up with fewer rights than the umask gives.
    if (::mkdir(folder.c_str(), S_IRWXU) == 0 || errno == EEXIST) {
      return Fd(checked(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), what));
    }
    if (errno != ENOENT || !above.has_relative_path()) {
      throw_system_error(fmt::format("{} in {}", what, quote(above.native())));
    }
  }
}

Staging::Staging(const Output& output, std::uint64_t token) : destination_(destination_of(output)) {
  // Another account can copy the name to a shared folder further out, such as /tmp.
  std::optional<uid_t> owner;
  const auto is_ours = [&](const fs::path& folder) {
    struct stat status{};
    if (::lstat(folder.c_str(), &status) < 0) {
      if (errno != ENOENT && errno != ENOTDIR) throw_system_error(cannot_write(output));
      return false;
    }
    if (!owner) owner = status.st_uid;
    return S_ISDIR(status.st_mode) && status.st_uid == owner;
  };
  for (auto above = destination_; above.has_relative_path();) {
    above = above.parent_path();
    const auto folder = above / staging_name(token);
    if (is_ours(folder)) folders_.push_back(folder);
    if (is_ours(removal_path(folder))) half_removed_.push_back(removal_path(folder));
  }
}

std::optional<fs::path> Staging::find(const std::string& name) const {
  for (const auto& folder : folders_) {
    if (auto path = folder / name; fs::exists(path)) return path;
  }
  return std::nullopt;
}

void Staging::remove() {
  for (const auto& folder : std::exchange(half_removed_, {})) fs::remove_all(folder);
  for (const auto& folder : std::exchange(folders_, {})) {
    fs::rename(folder, removal_path(folder));
    fs::remove_all(removal_path(folder));
  }
}

}  // namespace shoal::files
