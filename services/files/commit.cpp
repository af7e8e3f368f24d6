#include "files/commit.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <map>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "files/draft.hpp"
#include "files/late_release.hpp"
#include "files/staging.hpp"

namespace shoal::files {

namespace fs = std::filesystem;

namespace {

/// An exchange leaves the old output under the draft's name. So before it, an empty file is made whose name
/// records the draft's inode.
constexpr std::string_view draft_mark_prefix = "draft-inode-";

/// Each fsync waits for the disk, so beyond this many files one sync of their file system is quicker.
constexpr std::size_t most_separate_syncs = 500;

void require_every_task(const Publication& publication) {
  TaskIndex next = 0;
  for (const auto& winner : publication.winners) {
    if (winner.tasks.first != next || winner.tasks.empty()) break;
    next = winner.tasks.end;
  }
  if (next == 0 || next != publication.tasks || next != publication.winners.back().tasks.end) {
    fail(Fault::failed, "{}: the winners do not cover its {} tasks in order",
         cannot_write(publication.output), publication.tasks);
  }
}

/// Takes one output through the commit's steps. All of their state is in the file system.
class Publisher {
 public:
  explicit Publisher(const Publication& publication)
      : publication_(publication),
        what_(cannot_write(publication.output)),
        staging_(publication.output, publication.token) {
    require_every_task(publication);
    published_ = !is_pending();
    // Staged data that was deleted looks much like a finished commit.
    if (published_ && !matches_destination(publication, staging_)) fail_for_lost_data(output());
  }

  [[nodiscard]] const Output& output() const { return publication_.output; }
  [[nodiscard]] const fs::path& destination() const { return staging_.destination(); }

  void prepare() {
    if (published_) return;
    unsynced_ = build_draft(publication_, staging_);
    sign_draft(publication_, staging_);
    narrow_rights();
    open(staging_.workplace() / draft_mark(), O_WRONLY | O_CREAT);
  }

  /// So that the disk works on all files at once.
  void start_sync() {
    if (unsynced_.size() > most_separate_syncs) return;
    for (const auto& path : unsynced_) ::sync_file_range(open(path).get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  }

  void sync_draft() {
    if (published_) return;
    if (unsynced_.size() > most_separate_syncs) {
      checked(::syncfs(open(staging_.workplace()).get()), what_);
      return;
    }
    for (const auto& path : unsynced_) sync(path);
    if (output().kind == Output::Kind::dir) sync(staging_.draft());
    sync(staging_.workplace());
  }

  void check() {
    if (published_) return;
    check_output(output());
    // That lets a folder pass that this account cannot list, and here it would be deleted unseen.
    if (fs::is_directory(destination())) open(destination());
  }

  void swap_in() {
    if (published_) return;
    make_folder(destination().parent_path());
    const auto draft = staging_.draft();
    const bool replaces = output().overwrite && fs::exists(destination());
    if (rename_draft(replaces ? RENAME_EXCHANGE : RENAME_NOREPLACE) == 0) {
      can_swap_back_ = true;
      return;
    }
    if (errno != EINVAL) throw_system_error(what_);

    // NFS has neither flag. A plain rename replaces a file with a file atomically, and nothing else.
    if (replaces && (fs::is_directory(draft) || fs::is_directory(destination()))) {
      fs::rename(destination(), staging_.set_aside());
    } else if (replaces) {
      std::error_code ignored;
      fs::create_hard_link(destination(), staging_.set_aside(), ignored);
    }
    fs::rename(draft, destination());
    can_swap_back_ = !replaces || fs::exists(staging_.set_aside());
  }

  /// Undoes `swap_in` as far as it got. It reports nothing, since the error that led here says more.
  void swap_back() {
    std::error_code error;
    if (can_swap_back_ && fs::exists(staging_.draft(), error)) {
      rename_draft(RENAME_EXCHANGE);
    } else if (can_swap_back_) {
      fs::rename(destination(), staging_.draft(), error);
      if (!error) fs::rename(staging_.set_aside(), destination(), error);
    }
    for (; !made_folders_.empty(); made_folders_.pop_back()) ::rmdir(made_folders_.back().c_str());
  }

  /// Syncs the folder that holds the output, and any that were made for it.
  void sync_parents() {
    if (!staging_.exists()) return;
    for (auto folder = destination(); folder != staging_.workplace().parent_path();) {
      folder = folder.parent_path();
      sync(folder);
    }
  }

  /// The old output is in the staging folder by now, and goes with it. The job has succeeded even if that
  /// fails, as it does on NFS while someone still reads the old output.
  void clean_up() {
    try {
      const LateRelease old_output(staging_.exists() ? staging_.draft() : fs::path());
      staging_.remove();
    } catch (const fs::filesystem_error& error) {
      log::warning("cannot remove what was staged for {}: {}", quote(output().path), error.what());
    }
  }

 private:
  void make_folder(const fs::path& folder) {
    if (fs::exists(folder)) return;
    make_folder(folder.parent_path());
    if (fs::create_directory(folder)) made_folders_.push_back(folder);
  }

  int rename_draft(unsigned flag) {
    return ::renameat2(AT_FDCWD, staging_.draft().c_str(), AT_FDCWD, destination().c_str(), flag);
  }

  /// Whether the new output is still in the staging folder.
  [[nodiscard]] bool is_pending() const {
    if (!staging_.exists()) return false;
    const bool has_draft = fs::exists(staging_.draft());
    for (const auto& entry : fs::directory_iterator(staging_.workplace())) {
      const std::string name = entry.path().filename();
      if (name.starts_with(draft_mark_prefix)) return has_draft && name == draft_mark();
    }
    // With neither, a writer that was given up for lost made the folder again after the commit.
    return has_draft || staging_.find(piece_name(publication_.winners.front().lease, 0));
  }

  [[nodiscard]] std::string draft_mark() const {
    struct stat status{};
    checked(::stat(staging_.draft().c_str(), &status), what_);
    return fmt::format("{}{}", draft_mark_prefix, status.st_ino);
  }

  /// Gives no one a right that the old output denied them.
  void narrow_rights() const {
    struct stat old{};
    if (::stat(destination().c_str(), &old) < 0) return;
    // The owner must be able to sync the draft, and to move a folder.
    mode_t allowed = old.st_mode | (output().kind == Output::Kind::dir ? S_IRWXU : S_IRUSR);
    // Whoever could read a file may enter the folder that replaces it.
    if (output().kind == Output::Kind::dir && S_ISREG(old.st_mode)) allowed |= (old.st_mode & 0444) >> 2;
    const auto excess = fs::status(staging_.draft()).permissions() & fs::perms::all & ~fs::perms(allowed);
    if (excess != fs::perms::none) fs::permissions(staging_.draft(), excess, fs::perm_options::remove);
  }

  Fd open(const fs::path& path, int flags = O_RDONLY) {
    return Fd(checked(::open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR), what_));
  }

  void sync(const fs::path& path) { checked(::fsync(open(path).get()), what_); }

  const Publication& publication_;
  std::string what_;
  Staging staging_;
  bool published_ = false;  ///< By an earlier run.
  bool can_swap_back_ = false;
  std::vector<fs::path> unsynced_;
  std::vector<fs::path> made_folders_;  ///< From the outermost in.
};

/// Publishing one output would otherwise delete another.
void require_apart(std::span<const Publisher> publishers) {
  // Paths compare by their elements, so whatever lies inside a folder comes straight after it.
  std::multimap<fs::path, const Output*> outputs;
  for (const auto& publisher : publishers) outputs.emplace(publisher.destination(), &publisher.output());
  const auto outer = std::ranges::adjacent_find(outputs, [](const auto& first, const auto& second) {
    return std::ranges::mismatch(first.first, second.first).in1 == first.first.end();
  });
  if (outer == outputs.end()) return;
  fail(Fault::invalid, "the outputs {} and {} overlap; give each a path of its own",
       quote(outer->second->path), quote(std::next(outer)->second->path));
}

}  // namespace

Duration commit(std::span<const Publication> publications) {
  std::vector<Publisher> publishers;
  for (const auto& publication : publications) {
    on_output(publication.output, [&] { publishers.emplace_back(publication); });
  }
  require_apart(publishers);

  const auto for_all = [&](void (Publisher::*step)()) -> Duration {
    const auto start = std::chrono::steady_clock::now();
    for (auto& publisher : publishers) on_output(publisher.output(), [&] { (publisher.*step)(); });
    return std::chrono::steady_clock::now() - start;
  };
  for_all(&Publisher::prepare);
  auto syncing = for_all(&Publisher::start_sync);
  syncing += for_all(&Publisher::sync_draft);
  for_all(&Publisher::check);
  try {
    for_all(&Publisher::swap_in);
    syncing += for_all(&Publisher::sync_parents);
  } catch (const Error&) {
    for (; !publishers.empty(); publishers.pop_back()) publishers.back().swap_back();
    throw;
  }
  for_all(&Publisher::clean_up);
  return syncing;
}

void discard(const Output& output, std::uint64_t token) {
  on_output(output, [&] {
    Staging staging(output, token);
    // A commit that stopped between its two renames has the only copy of the old output in there.
    if (staging.exists() && fs::exists(staging.set_aside()) && !fs::exists(staging.destination())) {
      fs::rename(staging.set_aside(), staging.destination());
    }
    staging.remove();
  });
}

}  // namespace shoal::files
