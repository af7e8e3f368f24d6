// A loop's checkpoints lie in FOLDER/NAME-FINGERPRINT. Each rank writes STEP-TOKEN.RANK there, and then rank
// 0 names that generation in `latest`. The token is random, so files of different attempts never mix.

#include "shoal/checkpoints.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "records/lanes.hpp"
#include "shoal/gang.hpp"
#include "supersteps/checkpoint_file.hpp"

namespace shoal {
namespace {

namespace fs = std::filesystem;
using supersteps::CheckpointFile;

struct Generation {
  std::uint64_t step = 0;
  std::uint64_t token = 0;

  [[nodiscard]] std::string name() const { return fmt::format("{}-{:016x}", step, token); }
};

std::string_view text_of(ReadMemory memory) { return {static_cast<const char*>(memory.data), memory.bytes}; }

void sync_folder(const fs::path& folder) {
  const auto what = "cannot sync the checkpoints in " + quote(folder.native());
  const Fd opened(checked(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), what));
  checked(::fsync(opened.get()), what);
}

void make_synced_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::is_directory(folder, error)) return;
  if (folder.has_relative_path()) make_synced_folder(folder.parent_path());
  fs::create_directory(folder, error);
  if (error)
    fail(Fault::failed, "cannot make {} for checkpoints: {}", quote(folder.native()), error.message());
  sync_folder(folder.parent_path());
}

/// What cannot be deleted only takes room, and is tried again next time.
void delete_all_but(const fs::path& folder, const std::string& generation) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().stem() != generation && entry.path().filename() != "latest") fs::remove(entry, ignored);
  }
}

std::string damage_warning(const std::string& path) {
  return fmt::format(
      "warning: the checkpoint {} is damaged or missing, so the gang starts from the beginning", quote(path));
}

Generation latest_in(const std::string& folder, const std::function<void(std::string_view)>& log) {
  const auto path = folder + "/latest";
  const auto file = CheckpointFile::read(path);
  if (file && file->parts().size() == 1 && file->parts()[0].size() == sizeof(Generation)) {
    return records::load<Generation>(file->parts()[0]);
  }
  if (fs::exists(path)) log(damage_warning(path));
  return {};
}

}  // namespace

CheckpointPolicy CheckpointPolicy::of(const Options& options) {
  CheckpointPolicy policy{.folder = std::string(text_option(options, "checkpoint_dir").value_or(""))};
  const auto every = text_option(options, "checkpoint_every");
  if (!every) return policy;
  try {
    if (every->find_first_not_of("0123456789") != std::string_view::npos) {
      policy.every_time = parse_duration(*every);
      return policy;
    }
    policy.every_steps = count_option(options, "checkpoint_every");
  } catch (const Error&) {
    policy.every_steps = 0;
  }
  if (policy.every_steps != 0) return policy;
  fail(Fault::invalid,
       R"(option "checkpoint_every" must be a number of steps or a time such as "30s", not {})",
       quote(*every));
}

Checkpoints::Checkpoints(Group group, std::string name, CheckpointPolicy policy)
    : group_(std::move(group)),
      name_(std::move(name)),
      policy_(std::move(policy)),
      log_([](std::string_view line) { fmt::print(stderr, "{}\n", line); }) {}

Checkpoints::Checkpoints(GangTask& task, std::string name)
    : Checkpoints(task.group(), std::move(name), CheckpointPolicy::of(task.options())) {
  log_ = [&task](std::string_view line) { task.log(line); };
  if (!enabled() && task.options().contains("checkpoint_every")) policy_.folder = task.checkpoint_folder();
  for (const auto& [option, value] : task.options()) {
    if (option.starts_with("checkpoint_")) continue;
    depend_on(option);
    depend_on(value);
  }
}

void Checkpoints::depend_on(ReadMemory input) {
  if (enabled()) fingerprint_ = supersteps::stable_hash(text_of(input), fingerprint_);
}

std::uint64_t Checkpoints::resume() {
  if (!enabled()) return 0;
  last_saved_ = std::chrono::steady_clock::now();
  std::vector<std::uint64_t> fingerprints(group_.size());
  group_.all_gather(one(fingerprint_), fingerprints);
  folder_ =
      fmt::format("{}/{}-{:016x}", policy_.folder, name_, supersteps::stable_hash(text_of(fingerprints), 0));

  Generation latest;
  if (group_.rank() == 0) {
    make_synced_folder(fs::absolute(folder_));
    latest = latest_in(folder_, log_);
  }
  group_.broadcast(one(latest), 0);
  if (latest.step == 0) return 0;

  const auto path = fmt::format("{}/{}.{}", folder_, latest.name(), group_.rank());
  const auto file = CheckpointFile::read(path);
  if (!file) log_(damage_warning(path));
  if (!group_.reduced(file.has_value(), Reduce::min)) return 0;

  bool fits = file->parts().size() == kept_.size();
  for (std::size_t i = 0; fits && i < kept_.size(); ++i) {
    const std::string_view part = file->parts()[i];
    const WriteMemory room = kept_[i].resize(part.size());
    fits = room.bytes == part.size();
    if (fits) part.copy(static_cast<char*>(room.data), part.size());
  }
  if (!fits) {
    fail(Fault::failed,
         "the checkpoint {} holds other state than this operator keeps; delete {} to start anew", quote(path),
         quote(folder_));
  }
  if (group_.rank() == 0) log_(fmt::format("{} resumes from its checkpoint at step {}", name_, latest.step));
  return latest.step;
}

void Checkpoints::reached(std::uint64_t step) {
  if (!enabled()) return;
  if (folder_.empty()) fail(Fault::invalid, "checkpoints need a call of resume before the first of reached");
  bool due = policy_.every_steps != 0 ? step % policy_.every_steps == 0
                                      : std::chrono::steady_clock::now() - last_saved_ >= policy_.every_time;
  if (policy_.every_steps == 0) group_.broadcast(one(due), 0);
  if (due) save(step);
}

void Checkpoints::save(std::uint64_t step) {
  Generation generation{step, random_u64()};
  group_.broadcast(one(generation), 0);
  const auto stem = folder_ + '/' + generation.name();
  std::vector<std::string_view> parts;
  parts.reserve(kept_.size());
  for (const Kept& kept : kept_) parts.push_back(text_of(kept.bytes()));
  CheckpointFile::write(fmt::format("{}.{}", stem, group_.rank()), parts);
  sync_folder(folder_);
  group_.barrier();

  if (group_.rank() == 0) {
    const auto draft = stem + ".latest";
    CheckpointFile::write(draft, std::array{text_of(one(generation))});
    checked(std::rename(draft.c_str(), (folder_ + "/latest").c_str()), "cannot rename " + quote(draft));
    sync_folder(folder_);
    // No rank writes the next generation before this one has named it.
    delete_all_but(folder_, generation.name());
  }
  last_saved_ = std::chrono::steady_clock::now();
}

}  // namespace shoal
