#include "worker/scratch.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "executor/chain.hpp"
#include "executor/checkpoint_folder.hpp"
#include "files/commit.hpp"

namespace shoal::worker {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view scratch_prefix = "shoal-scratch-";
// A note is a symbolic link, which is made in one step. Its name is a token and one of these.
constexpr std::string_view output_note = ".output";
constexpr std::string_view checkpoints_note = ".checkpoints";

Fd open_lock(const std::string& folder) {
  return Fd(::open((folder + "/lock").c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

/// systemd-tmpfiles spares a folder that is locked. On NFS that holds only within one machine, hence the file
/// too.
Fd open_for_locking(const std::string& folder) {
  return Fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

bool try_lock(const Fd& file) { return ::flock(file.get(), LOCK_EX | LOCK_NB) == 0; }

void clear_abandoned(const fs::path& parent) {
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; entry != end; entry.increment(error)) {
    const auto& path = entry->path();
    struct stat status{};
    // Notes say what to delete, so they count only where nobody else could have made them.
    if (!path.filename().native().starts_with(scratch_prefix) || ::lstat(path.c_str(), &status) < 0 ||
        !S_ISDIR(status.st_mode) || status.st_uid != ::geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
      continue;
    if (const Fd lock = open_lock(path); try_lock(lock) && try_lock(open_for_locking(path)))
      clear_scratch(path);
  }
}

void remove_leftover(const fs::path& note) {
  const auto token = std::strtoull(note.stem().c_str(), nullptr, 16);
  try {
    if (note.extension() == output_note) files::discard({.path = fs::read_symlink(note)}, token);
    if (note.extension() == checkpoints_note) executor::remove_checkpoints(fs::read_symlink(note), token);
  } catch (const std::exception&) {
    return;  // It is out of reach by now, which is no concern of the job that has found it.
  }
}

}  // namespace

Scratch::Scratch(const std::string& parent) {
  const auto what = "cannot make a folder for temporary files in " + quote(parent);
  clear_abandoned(parent);
  // Until it is locked, a worker that starts at the same moment may take it for abandoned.
  for (struct stat lock{}; lock.st_nlink == 0;) {
    path_ = fs::absolute(parent) / fmt::format("{}{:016x}", scratch_prefix, random_u64());
    checked(::mkdir(path_.c_str(), S_IRWXU), what, Fault::invalid);
    lock_ = open_lock(path_);
    if (!lock_ && errno == ENOENT) continue;
    checked(lock_.get(), what);
    // Where the file system has no locks, no other worker gets one either.
    ::flock(lock_.get(), LOCK_EX);
    checked(::fstat(lock_.get(), &lock), what);
  }
  folder_lock_ = open_for_locking(path_);
  ::flock(folder_lock_.get(), LOCK_EX);
  const auto spill = path_ + "/spill";
  checked(::mkdir(spill.c_str(), S_IRWXU), what);
  checked(::chmod(spill.c_str(), S_ISVTX | S_IRWXU | S_IWGRP | S_IXGRP | S_IWOTH | S_IXOTH), what);
  spill_folder_.reset(checked(::open(spill.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC), what));
}

void Scratch::note_leftovers(msg::Stage::Reader stage) const {
  if (!stage.getWork().isChain()) return;
  const auto note = [&](const fs::path& target, std::uint64_t token, std::string_view kind) {
    // It fails if the stage has come before. A full disk is for the job to find.
    std::error_code ignored;
    fs::create_symlink(target, fmt::format("{}/{:x}{}", path_, token, kind), ignored);
  };
  const fs::path folder = stage.getEnvironment().getFolder().cStr();
  if (const auto sink = stage.getWork().getChain().getSink(); sink.isFiles())
    note(folder / sink.getFiles().getPath().cStr(), executor::staging_token(stage, stage.getIndex()),
         output_note);
  if (stage.hasGang()) note(folder, stage.getToken(), checkpoints_note);
}

void clear_scratch(const std::string& path) {
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error))
    remove_leftover(entry->path());
  fs::remove_all(path, error);
}

}  // namespace shoal::worker
