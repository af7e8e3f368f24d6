#include "files/pattern.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <memory>
#include <set>
#include <system_error>
#include <vector>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "files/names.hpp"
#include "files/wildcards.hpp"

namespace shoal::files {
namespace {

[[noreturn]] void fail_to_list(const std::string& path) {
  const int cause = errno;
  const auto message = fmt::format("cannot read {}: {}", quote(path), std::generic_category().message(cause));
  if (cause == EACCES) throw AccessDenied(Fault::invalid, message);
  throw Error(Fault::invalid, message);
}

/// Matches each folder against each part of the pattern at most once, however many links lead to it. Folders
/// are taken by depth and then by name, so the path that a file gets does not depend on the file system.
class Walk {
 public:
  explicit Walk(const std::function<bool(Match)>& visit) : visit_(visit) {}

  /// Returns whether the pattern matched a file or a folder.
  bool run(const std::string& pattern) {
    const std::filesystem::path path(pattern);
    for (const auto& part : path.relative_path()) {
      if (!part.empty()) parts_.push_back(part);
    }
    folders_only_ = !path.has_filename();
    pending_.insert({.prefix = path.root_path()});
    while (!pending_.empty() && !stopped_) enter(pending_.extract(pending_.begin()).value());
    return matched_;
  }

 private:
  /// A folder that is yet to be matched against the parts from `part` on.
  struct Visit {
    std::size_t depth = 0;
    std::string prefix;  ///< Its path with a final slash; empty for the working folder.
    std::size_t part = 0;

    auto operator<=>(const Visit&) const = default;
  };

  struct Folder {
    std::size_t depth = 0;
    std::string prefix;
    Fd fd;
    FolderId id;

    [[nodiscard]] std::string path() const { return prefix.empty() ? "." : prefix; }
  };

  void enter(const Visit& visit) {
    Folder folder{.depth = visit.depth, .prefix = visit.prefix};
    // With O_PATH, a folder that can be passed through but not listed serves for a plain path.
    folder.fd = Fd(::open(folder.path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    struct stat status{};
    if (!folder.fd || ::fstat(folder.fd.get(), &status) < 0) fail_to_list(folder.path());
    folder.id = {status.st_dev, status.st_ino};
    if (entered_.emplace(folder.id, visit.part).second) match(folder, visit.part);
  }

  void match(const Folder& folder, std::size_t index) {
    if (index >= parts_.size()) {
      matched_ = true;
      for_each_entry(folder, [&](const dirent& entry) {
        if (!is_hidden(entry.d_name)) follow(folder, entry.d_name, parts_.size(), true);
      });
      return;
    }
    const auto& part = parts_[index];
    const bool is_last = index + 1 == parts_.size();
    const bool takes_files = is_last && !folders_only_;
    if (exists(folder, part)) {
      follow(folder, part.c_str(), index + 1, takes_files);
    } else if (part == "**") {
      pending_.insert({folder.depth, folder.prefix, index + 1});
      if (is_last) return;
      for_each_entry(folder, [&](const dirent& entry) {
        if (entry.d_type != DT_REG && !is_hidden(entry.d_name)) follow(folder, entry.d_name, index, false);
      });
    } else if (has_wildcards(part)) {
      for_each_entry(folder, [&](const dirent& entry) {
        if (name_matches(part, entry.d_name)) follow(folder, entry.d_name, index + 1, takes_files);
      });
    }
  }

  /// Goes on from an entry that has matched so far. `takes_files` says that the whole pattern has.
  void follow(const Folder& folder, const char* name, std::size_t next_part, bool takes_files) {
    if (is_staging_name(name)) return;
    auto path = folder.prefix + name;
    struct stat status{};
    if (::fstatat(folder.fd.get(), name, &status, 0) < 0) {
      // A broken link is a missing input only where the whole pattern matches it.
      if (takes_files || errno == EACCES) fail_to_list(path);
    } else if (S_ISDIR(status.st_mode)) {
      pending_.insert({folder.depth + 1, path + '/', next_part});
    } else if (takes_files) {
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
  std::vector<std::string> parts_;  ///< The pattern, cut at its slashes.
  bool folders_only_ = false;       ///< It ends in a slash.
  std::set<Visit> pending_;
  std::set<std::pair<FolderId, std::size_t>> entered_;
  bool matched_ = false;
  bool stopped_ = false;
};

}  // namespace

void for_each_match(const std::string& pattern, const std::function<bool(Match)>& visit) {
  if (pattern.size() >= PATH_MAX)
    fail(Fault::invalid, "{} is too long; a pattern has less than {} bytes", quote(pattern), PATH_MAX);
  reject_descriptor_path(pattern);
  if (pattern.empty() || pattern.find('\0') != std::string::npos || !Walk(visit).run(pattern)) {
    std::error_code ignored;
    const bool has_braces = pattern.find('}', pattern.find('{')) != std::string::npos;
    fail(Fault::invalid, "no file matches {}{}{}", quote(pattern),
         pattern.starts_with('/') ? "" : " in " + quote(std::filesystem::current_path(ignored).native()),
         has_braces ? R"(; braces are not expanded, so list the patterns, as in files = ["a", "b"])" : "");
  }
}

}  // namespace shoal::files
