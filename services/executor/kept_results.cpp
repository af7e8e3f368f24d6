#include "executor/kept_results.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "blocks/fields.hpp"
#include "executor/query.hpp"
#include "files/pattern.hpp"

namespace shoal::executor {
namespace {

constexpr std::string_view cannot_keep = "cannot keep the task's result in the job's folder";
/// Part of every recording's key, so that another format's are passed over.
constexpr int recording_format = 1;

/// Ends a recording. One that was cut short, as by a power failure, has none.
struct Trailer {
  std::uint64_t token = 0;
  std::uint64_t attempt = 0;
  std::uint64_t bytes = 0;
};

std::uint64_t hash_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::filesystem::path kept_folder_of(msg::Stage::Reader stage) {
  const std::filesystem::path name = stage.getEnvironment().getKeeping().getName().cStr();
  if (name != name.filename() || !name.native().starts_with(".shoal-kept-"))
    fail(Fault::invalid, "{} is no place to keep results", quote(name.native()));
  return std::filesystem::path(stage.getEnvironment().getFolder().cStr()) /
         fmt::format("{}-{:016x}", name.native(), stage.getEnvironment().getKeeping().getDefinition());
}

/// Its name can be foreseen, so in a shared folder another account may have made it.
void make_private_folder(const std::filesystem::path& folder) {
  if (::mkdir(folder.c_str(), S_IRWXU) < 0 && errno != EEXIST) throw_system_error(cannot_keep);
  struct stat status{};
  checked(::lstat(folder.c_str(), &status), cannot_keep);
  if (S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0)
    return;
  fail(Fault::invalid, "{} is not a folder of this account's alone, so it cannot keep results; remove it",
       quote(folder.native()));
}

[[noreturn]] void refuse_to_resume(const std::filesystem::path& folder, std::string_view name) {
  for (const auto& entry : std::filesystem::directory_iterator(folder.parent_path())) {
    if (entry.path() == folder || !entry.path().filename().native().starts_with(name)) continue;
    fail(Fault::invalid,
         "the job file or its parameters have changed since the run that failed; run it without --resume");
  }
  fail(Fault::invalid,
       "there is nothing to resume: no run of this job file with --keep-going has failed in this folder");
}

/// Changes when an output is replaced or written to.
std::string stamps_of(capnp::List<msg::StagedOutput>::Reader outputs) {
  std::string stamps;
  for (const auto staged : outputs) {
    struct stat status{};
    if (::stat(staged.getOutput().getPath().cStr(), &status) < 0) return {};
    const auto stamp = files::stamp_of(status);
    stamps += fmt::format("{} {} {} ", stamp.inode, stamp.size_bytes, stamp.modified_nanoseconds);
  }
  return std::to_string(hash_of(stamps));
}

/// Empty if there is none.
std::string read_note(const std::filesystem::path& path) { return exists(path) ? read_file(path, kib) : ""; }

void write_note(const std::filesystem::path& path, std::string_view text) {
  const Fd file(checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), cannot_keep));
  write_all(file.get(), text, cannot_keep);
}

/// Changes with any of the files, in whatever order they are found.
std::uint64_t fingerprint_of(msg::FileInput::Reader input) {
  std::uint64_t sum = 0;
  for (const auto pattern : input.getPatterns()) {
    files::for_each_match(pattern, [&](const files::Match& match) {
      sum += hash_of(
          fmt::format("{} {} {}", match.path, match.stamp.size_bytes, match.stamp.modified_nanoseconds));
      return true;
    });
  }
  return sum;
}

std::optional<Trailer> trailer_of(const Fd& recording) {
  Trailer trailer;
  const auto bytes =
      recording ? ::lseek(recording.get(), 0, SEEK_END) - static_cast<off_t>(sizeof trailer) : -1;
  if (bytes < 0) return {};
  read_at(recording.get(), {reinterpret_cast<char*>(&trailer), sizeof trailer}, bytes, cannot_keep);
  return trailer.bytes == static_cast<std::uint64_t>(bytes) && trailer.token != 0 ? std::optional(trailer)
                                                                                  : std::nullopt;
}

}  // namespace

KeptResults::KeptResults(msg::Stage::Reader stage)
    : stage_(stage), keeping_(stage.getEnvironment().getKeeping()), folder_(kept_folder_of(stage)) {
  if (keeping_.getResume() && !exists(folder_)) refuse_to_resume(folder_, view(keeping_.getName()));
  make_private_folder(folder_);
  const Fd lock(checked(::open((folder_ / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), cannot_keep));
  checked(TEMP_FAILURE_RETRY(::flock(lock.get(), LOCK_EX)), cannot_keep);
  claim_folder();
  check_inputs();
  choose_recordings();
}

void KeptResults::claim_folder() const {
  const auto claim = std::to_string(stage_.getToken());
  if (!keeping_.getResume() && read_note(folder_ / "job") != claim) {
    std::filesystem::remove_all(folder_ / "stages");
    write_note(folder_ / "job", claim);
  }
  std::filesystem::create_directory(folder_ / "stages");
}

bool KeptResults::is_published() const {
  const auto stamps = stamps_of(stage_.getWork().getCommit());
  return !stamps.empty() && read_note(recordings_ / "published") == stamps;
}

void KeptResults::note_published() const {
  write_note(recordings_ / "published", stamps_of(stage_.getWork().getCommit()));
}

std::filesystem::path KeptResults::inputs_note(StageIndex stage) const {
  return folder_ / "stages" / fmt::format("{}.inputs", stage);
}

void KeptResults::check_inputs() const {
  const auto work = stage_.getWork();
  const bool plans_query = has_query(stage_) && work.getChain().getQuery().getStep() == 0;
  if (!work.isListing() && !plans_query) return;
  std::uint64_t fingerprint = 0;
  if (work.isListing()) {
    fingerprint = fingerprint_of(work.getListing().getInput());
  } else {
    for (const auto table : work.getChain().getQuery().getTables())
      fingerprint += fingerprint_of(table.getInput());
  }
  const auto path = inputs_note(stage_.getIndex());
  const auto before = read_note(path);
  if (before == std::to_string(fingerprint)) return;
  if (!before.empty() && !stage_.getComesAfter())
    fail(Fault::invalid, "its input files have changed since the job first ran; run it without --resume");
  write_note(path, std::to_string(fingerprint));
}

void KeptResults::choose_recordings() {
  // The steps of a query follow its planning, which has looked at its files.
  const auto tables =
      has_query(stage_)
          ? read_note(inputs_note(stage_.getIndex() - stage_.getWork().getChain().getQuery().getStep()))
          : "";
  std::string gang_files;
  for (const auto listing : stage_.getGang().getListings())
    gang_files += std::to_string(hash_of(view(listing))) + ' ';
  const auto key = std::to_string(
      hash_of(fmt::format("{} {} {} {} {} {} {} {}", recording_format, tables, gang_files, stage_.getTasks(),
                          stage_.getPartitions(), stage_.getInputChecksum(),
                          hash_of(view(stage_.getListing())), hash_of(view(stage_.getRefinement())))));
  const auto stem = (folder_ / "stages" / std::to_string(stage_.getIndex())).native();
  const auto before = read_note(stem + ".key");
  recordings_ = stem + '-' + key;
  if (before == key) return;
  if (!before.empty() && keeping_.getResume() && !stage_.getRerun()) {
    fail(Fault::invalid, "it has rerun = false, and its input or its number of tasks is not as it was");
  }
  std::filesystem::create_directory(recordings_);
  write_note(stem + ".key", key);
}

Fd KeptResults::find(TaskIndex task) const {
  if (!keeping_.getResume()) return {};
  const auto open = [&](TaskIndex index) {
    return Fd(::open((recordings_ / std::to_string(index)).c_str(), O_RDONLY | O_CLOEXEC));
  };
  Fd recording = open(task);
  const auto own = trailer_of(recording);
  if (!own) return {};
  for (TaskIndex rank = 0; stage_.hasGang() && rank < stage_.getTasks(); ++rank) {
    const auto other = trailer_of(open(rank));
    if (!other || other->token != own->token || other->attempt != own->attempt) return {};
  }
  return recording;
}

Fd KeptResults::start(const Lease& lease) const {
  const auto path = recordings_ / fmt::format("open-{}", raw(lease.id));
  return Fd(checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), cannot_keep));
}

void KeptResults::keep(const Fd& recording, const Lease& lease, TaskIndex task) const {
  const Trailer trailer{stage_.getToken() | 1, lease.attempt,
                        static_cast<std::uint64_t>(::lseek(recording.get(), 0, SEEK_CUR))};
  write_all(recording.get(), {reinterpret_cast<const char*>(&trailer), sizeof trailer}, cannot_keep);
  checked(::rename((recordings_ / fmt::format("open-{}", raw(lease.id))).c_str(),
                   (recordings_ / std::to_string(task)).c_str()),
          cannot_keep);
}

void remove_kept_results(msg::Stage::Reader any_stage) {
  std::error_code ignored;
  std::filesystem::remove_all(kept_folder_of(any_stage), ignored);
}

}  // namespace shoal::executor
