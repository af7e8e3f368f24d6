#include "files/pattern.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <filesystem>
#include <memory>
#include <span>
#include <system_error>
#include <vector>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "files/names.hpp"

namespace shoal::files {
namespace {

/// What remains of a pattern, cut at its slashes.
using Parts = std::span<const std::string>;

[[noreturn]] void fail_to_list(const std::string& path) {
  const int cause = errno;
  const auto message = fmt::format("cannot read {}: {}", quote(path), std::generic_category().message(cause));
  if (cause == EACCES) throw AccessDenied(Fault::invalid, message);
  throw Error(Fault::invalid, message);
}

bool name_matches(const std::string& part, const char* name) {
  // `?` and `[…]` stand for a character, not a byte, whatever the process's locale.
  static const auto utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const auto previous = ::uselocale(utf8);
  const bool matches = ::fnmatch(part.c_str(), name, FNM_PERIOD) == 0;
  ::uselocale(previous);
  return matches;
}

bool is_hidden(std::string_view name) { return name.starts_with('.') || name.starts_with('_'); }

class Walk {
 public:
  explicit Walk(const std::function<bool(Match)>& visit) : visit_(visit) {}

  /// Returns whether the pattern matched a file or a folder.
  bool run(const std::string& pattern) {
    const std::filesystem::path path(pattern);
    std::vector<std::string> parts;
    for (const auto& part : path.relative_path()) parts.push_back(part);
    enter(AT_FDCWD, path.is_absolute() ? "/" : ".", path.root_path(), parts);
    return matched_;
  }

 private:
  struct Folder {
    Fd fd;
    FolderId id;
    std::string prefix;  ///< Its path with a final slash; empty for the working folder.

    [[nodiscard]] std::string path() const { return prefix.empty() ? "." : prefix; }
  };

  void enter(int parent_fd, const char* name, std::string prefix, Parts parts) {
    // With O_PATH, a folder that can be passed through but not listed serves for a plain path.
    Folder folder{.fd = Fd(::openat(parent_fd, name, O_PATH | O_DIRECTORY | O_CLOEXEC)),
                  .prefix = std::move(prefix)};
    struct stat status{};
    if (!folder.fd || ::fstat(folder.fd.get(), &status) < 0) fail_to_list(folder.path());
    folder.id = {status.st_dev, status.st_ino};

    // A symbolic link may lead back to where the walk has been.
    const std::pair place(folder.id, parts.size());
    if (std::ranges::find(trail_, place) != trail_.end()) return;
    trail_.push_back(place);
    match(folder, parts);
    trail_.pop_back();
  }

  void match(const Folder& folder, Parts parts) {
    if (parts.empty() || parts.front().empty()) {
      matched_ = true;
      for_each_entry(folder, [&](const dirent& entry) {
        if (!is_hidden(entry.d_name)) follow(folder, entry.d_name, {});
      });
      return;
    }
    const auto& part = parts.front();
    const auto rest = parts.subspan(1);
    if (exists(folder, part)) {
      follow(folder, part.c_str(), rest);
    } else if (part == "**") {
      match(folder, rest);
      if (rest.empty()) return;
      for_each_entry(folder, [&](const dirent& entry) {
        if (entry.d_type != DT_REG && !is_hidden(entry.d_name)) follow(folder, entry.d_name, parts);
      });
    } else if (part.find_first_of("*?[\\") != std::string::npos) {
      for_each_entry(folder, [&](const dirent& entry) {
        if (name_matches(part, entry.d_name)) follow(folder, entry.d_name, rest);
      });
    }
  }

  /// Goes on from an entry that has matched so far.
  void follow(const Folder& folder, const char* name, Parts rest) {
    if (is_staging_name(name)) return;
    auto path = folder.prefix + name;
    struct stat status{};
    if (::fstatat(folder.fd.get(), name, &status, 0) < 0) {
      // A broken link is a missing input only where the whole pattern matches it.
      if (rest.empty() || errno == EACCES) fail_to_list(path);
    } else if (S_ISDIR(status.st_mode)) {
      enter(folder.fd.get(), name, path + '/', rest);
    } else if (rest.empty()) {
      if (!S_ISREG(status.st_mode)) {
        fail(Fault::invalid,
             "{} is a pipe, socket or device, which cannot be split; copy it to a regular file", quote(path));
      }
      matched_ = true;
      stopped_ = !visit_({.path = std::move(path), .folder = folder.id, .stamp = stamp_of(status)});
    }
  }

  static bool exists(const Folder& folder, const std::string& name) {
    struct stat status{};
    if (::fstatat(folder.fd.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) return true;
    if (errno == EACCES) fail_to_list(folder.prefix + name);
    return false;
  }

  void for_each_entry(const Folder& folder, const std::function<void(const dirent&)>& action) const {
    const auto close = [](DIR* opened) { ::closedir(opened); };
    const std::unique_ptr<DIR, decltype(close)> stream(::opendir(folder.path().c_str()));
    if (!stream) fail_to_list(folder.path());
    while (!stopped_) {
      errno = 0;
      const dirent* entry = ::readdir(stream.get());
      if (entry == nullptr && errno != 0) fail_to_list(folder.path());
      if (entry == nullptr) return;
      if (const std::string_view name = entry->d_name; name != "." && name != "..") action(*entry);
    }
  }

  const std::function<bool(Match)>& visit_;
  /// The folders that the walk is inside, each with the number of parts that remained there.
  std::vector<std::pair<FolderId, std::size_t>> trail_;
  bool matched_ = false;
  bool stopped_ = false;
};

}  // namespace

void for_each_match(const std::string& pattern, const std::function<bool(Match)>& visit) {
  reject_descriptor_path(pattern);
  if (pattern.empty() || pattern.find('\0') != std::string::npos || !Walk(visit).run(pattern)) {
    std::error_code ignored;
    fail(Fault::invalid, "no file matches {}{}", quote(pattern),
         pattern.starts_with('/') ? "" : " in " + quote(std::filesystem::current_path(ignored).native()));
  }
}

}  // namespace shoal::files
