#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "shoal/group.hpp"
#include "shoal/operator.hpp"

namespace shoal {

class GangTask;

/// Where and how often to save. With no folder, nothing is saved.
struct CheckpointPolicy {
  /// All ranks must see it. It is made if need be.
  std::string folder;
  /// If 0, `every_time` applies.
  std::uint64_t every_steps = 0;
  std::chrono::nanoseconds every_time = std::chrono::minutes(1);

  /// From the options `checkpoint_dir` and `checkpoint_every`. Throws an `invalid` error if they are wrong.
  static CheckpointPolicy of(const Options& options);
};

/// Saves the state of one loop on all ranks, so that a restarted gang goes on from there. `Supersteps` calls
/// `resume` and `reached` itself; any other loop is written like this:
///
///     checkpoints.keep(weights);
///     for (auto step = checkpoints.resume(); step < steps;) {
///       improve(weights);
///       checkpoints.reached(++step);
///     }
///
/// A checkpoint counts only once every rank's part is on the disk, and only then is the one before deleted.
class Checkpoints {
 public:
  /// `name` tells the loops that share a folder apart, and is part of a file name.
  Checkpoints(Group group, std::string name, CheckpointPolicy policy = {});
  /// Follows the task's options `checkpoint_dir` and `checkpoint_every`, and depends on its others. It tells
  /// the task's log what it resumes.
  Checkpoints(GangTask& task, std::string name);

  [[nodiscard]] bool enabled() const { return !policy_.folder.empty(); }

  /// Before `resume`: only a checkpoint that was made with the same bytes, on as many ranks, is resumed.
  void depend_on(ReadMemory input);

  /// Before `resume`, in the same order in each run. The state must outlive the last `reached`.
  template <class Value>
  void keep(std::vector<Value>& values) {
    static_assert(std::is_trivially_copyable_v<Value>);
    kept_.push_back({.bytes = [&values] { return ReadMemory(values); },
                     .resize =
                         [&values](std::size_t bytes) {
                           values.resize(bytes / sizeof(Value));
                           return WriteMemory(values);
                         }});
  }
  template <class Value>
    requires std::is_trivially_copyable_v<Value>
  void keep(Value& value) {
    kept_.push_back({.bytes = [&value] { return ReadMemory(one(value)); },
                     .resize = [&value](std::size_t /*bytes*/) { return WriteMemory(one(value)); }});
  }

  /// Collective. Restores what is kept and returns the step that it was saved at, or changes nothing and
  /// returns 0. A damaged checkpoint is passed over with a warning.
  std::uint64_t resume();

  /// Collective. Saves what is kept, if the policy says so.
  void reached(std::uint64_t step);

 private:
  struct Kept {
    std::function<ReadMemory()> bytes;
    std::function<WriteMemory(std::size_t bytes)> resize;
  };

  void save(std::uint64_t step);

  Group group_;
  std::string name_;
  CheckpointPolicy policy_;
  std::function<void(std::string_view line)> log_;
  std::uint64_t fingerprint_ = 0;
  std::string folder_;
  std::vector<Kept> kept_;
  std::chrono::steady_clock::time_point last_saved_;
};

}  // namespace shoal
