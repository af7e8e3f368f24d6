#include "files/pattern.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <deque>
#include <filesystem>
#include <future>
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

/// Most callers stop within the first files, so those are looked up one at a time.
constexpr std::size_t files_before_threads = 1024;
/// Looking up fewer takes less time than starting a thread.
constexpr std::size_t least_batch_files = 64;
constexpr std::size_t most_batch_files = 1024;
constexpr std::size_t most_batches = 4;

Match match_of(std::string path, FolderId folder, const struct stat& status) {
  if (!S_ISREG(status.st_mode)) {
    fail(Fault::invalid, "{} is a pipe, socket or device, which cannot be split; copy it to a regular file",
         quote(path));
  }
  return {.path = std::move(path), .folder = folder, .stamp = stamp_of(status)};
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
    while (!batches_.empty() && !stopped_) visit_batch();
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
      return follow_all(folder, parts_.size(), true, [](const char* name) { return !is_hidden(name); });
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
      follow_all(folder, index + 1, takes_files, [&](const char* name) { return name_matches(part, name); });
    }
  }

  template <class Matches>
  void follow_all(const Folder& folder, std::size_t next_part, bool takes_files, Matches matches) {
    std::vector<std::string> files;
    for_each_entry(folder, [&](const dirent& entry) {
      if (!matches(entry.d_name) || is_staging_name(entry.d_name)) return;
      if (!takes_files || entry.d_type != DT_REG || visited_files_ < files_before_threads)
        return follow(folder, entry.d_name, next_part, takes_files);
      files.emplace_back(entry.d_name);
      if (files.size() == most_batch_files) start_batch(folder, std::exchange(files, {}));
    });
    if (files.size() >= least_batch_files) return start_batch(folder, std::move(files));
    for (std::size_t i = 0; i < files.size() && !stopped_; ++i)
      follow(folder, files[i].c_str(), next_part, true);
  }

  /// Looking files up takes most of a walk's time, and on a network's file system most of that is waiting.
  void start_batch(const Folder& folder, std::vector<std::string> files) {
    if (batches_.size() == most_batches) visit_batch();
    Folder copy{folder.depth, folder.prefix, Fd(::fcntl(folder.fd.get(), F_DUPFD_CLOEXEC, 0)), folder.id};
    if (!copy.fd) fail_to_list(folder.path());
    batches_.push_back(std::async(look_up, std::move(copy), std::move(files)));
  }

  static std::vector<Match> look_up(const Folder& folder, std::vector<std::string> files) {
    // A listing goes through the paths many times in this order, so they had better lie that way in memory.
    std::ranges::sort(files);
    std::vector<Match> matches;
    matches.reserve(files.size());
    for (const std::string& name : files) {
      auto path = folder.prefix + name;
      struct stat status{};
      if (::fstatat(folder.fd.get(), name.c_str(), &status, 0) < 0) fail_to_list(path);
      matches.push_back(match_of(std::move(path), folder.id, status));
    }
    return matches;
  }

  void visit_batch() {
    for (Match& found : batches_.front().get()) visit_file(std::move(found));
    batches_.pop_front();
  }

  void visit_file(Match found) {
    matched_ = true;
    ++visited_files_;
    stopped_ = stopped_ || !visit_(std::move(found));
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
      visit_file(match_of(std::move(path), folder.id, status));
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
  std::deque<std::future<std::vector<Match>>> batches_;
  std::size_t visited_files_ = 0;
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
