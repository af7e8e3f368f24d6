#include "files/destination.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "files/names.hpp"

namespace shoal::files {

namespace fs = std::filesystem;

namespace {

void require_only_parts(const Output& output, const fs::path& folder) {
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (entry.is_symlink() || !entry.is_regular_file() || (name != success_name && !is_part_name(name))) {
      fail(Fault::invalid,
           "the output {} exists and holds {}, which Shoal did not write and will not delete; choose another "
           "path",
           quote(output.path), quote(name));
    }
  }
}

void require_replaceable(const Output& output, const fs::path& path) {
  struct statx status{};
  if (::statx(AT_FDCWD, path.c_str(), 0, STATX_TYPE, &status) < 0) {
    if (errno == ENOENT) return;
    throw fs::filesystem_error("statx", std::error_code(errno, std::generic_category()));
  }
  const auto name = quote(output.path);
  if (!S_ISREG(status.stx_mode) && !S_ISDIR(status.stx_mode)) {
    fail(Fault::invalid, "the output {} is a pipe, socket or device; name a file or folder instead", name);
  }
  if ((status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) {
    fail(Fault::invalid,
         "the output {} is a mount point, which cannot be replaced; name a path inside a mounted folder",
         name);
  }
  if (std::error_code ignored; fs::equivalent(path, ".", ignored)) {
    fail(Fault::invalid, R"(the output {} is the working folder; name a new one in it, such as "out")", name);
  }
  // This comes first, so that --overwrite is suggested only where it would help.
  if (S_ISDIR(status.stx_mode) && ::access(path.c_str(), R_OK | X_OK) == 0) require_only_parts(output, path);
  if (!output.overwrite) {
    fail(Fault::invalid, "the output {} exists; choose another path, or replace it with --overwrite", name);
  }
}

}  // namespace

fs::path destination_of(const Output& output) {
  auto path = fs::absolute(output.path);
  for (;;) {
    // This throws for a cycle of links, so the loop ends.
    path = fs::weakly_canonical(path);
    if (!path.has_filename()) path = path.parent_path();
    // What remains is a link that points to nothing yet.
    if (!fs::is_symlink(path)) return path;
    path = path.parent_path() / fs::read_symlink(path);
  }
}

void check_output(const Output& output) {
  reject_descriptor_path(output.path);
  if (output.path.empty() || output.path.find('\0') != std::string::npos ||
      (output.kind == Output::Kind::file && output.path.ends_with('/'))) {
    fail(Fault::invalid, "{} cannot be the name of this output", quote(output.path));
  }
  try {
    require_replaceable(output, destination_of(output));
  } catch (const fs::filesystem_error& error) {
    if (error.code() == std::errc::permission_denied) return;
    fail(Fault::invalid, "cannot write {}: {}", quote(output.path), error.code().message());
  }
}

}  // namespace shoal::files
