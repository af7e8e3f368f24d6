#pragma once

#include <schema/control.capnp.h>

#include <filesystem>
#include <optional>

#include "base/lease.hpp"
#include "base/system.hpp"

namespace shoal::executor {

/// Where a job that keeps going has the recordings of its finished tasks: a folder in the job's own, which
/// outlives the job unless that succeeds.
///
/// A recording counts only for a stage that is divided in the same way and reads the same blocks, so one of
/// an earlier run can never change the answer.
class KeptResults {
 public:
  /// Empties the folder unless the job resumes. Throws an `invalid` error if it does, and the definition or
  /// the stage's input files have changed.
  explicit KeptResults(msg::Stage::Reader stage);

  /// That of an earlier run, if it may stand for the task. For a gang, all ranks get one or none does.
  [[nodiscard]] Fd find(TaskIndex task) const;

  /// An empty file for the task's recording, which `keep` then makes known.
  [[nodiscard]] Fd start(const Lease& lease) const;
  void keep(const Fd& recording, const Lease& lease, TaskIndex task) const;

  /// For a commit: whether an earlier run has published its outputs, and they are still as they were.
  [[nodiscard]] bool is_published() const;
  void note_published() const;

 private:
  void claim_folder() const;
  [[nodiscard]] std::filesystem::path inputs_note(StageIndex stage) const;
  void check_inputs() const;
  void choose_recordings();

  msg::Stage::Reader stage_;
  msg::Keeping::Reader keeping_;
  std::filesystem::path folder_;
  std::filesystem::path recordings_;
};

void remove_kept_results(msg::Stage::Reader any_stage);

}  // namespace shoal::executor
