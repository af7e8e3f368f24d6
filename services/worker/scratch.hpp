#pragma once

#include <schema/control.capnp.h>

#include <string>

#include "base/system.hpp"

namespace shoal::worker {

/// One worker's folder for temporary files. It is locked while the worker lives, so that a later one can tell
/// what a crash has left from what its neighbours use.
class Scratch {
 public:
  /// Makes the folder in `parent`, and clears those of this account's dead workers there.
  explicit Scratch(const std::string& parent);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Where executors of any account may make files.
  [[nodiscard]] int spill_folder() const { return spill_folder_.get(); }

  /// Notes what the stage may leave beside users' files. Only for a job that ends with this process: on a
  /// cluster, it goes on elsewhere.
  void note_leftovers(msg::Stage::Reader stage) const;

 private:
  std::string path_;
  Fd lock_;
  Fd folder_lock_;
  Fd spill_folder_;
};

/// Removes a scratch folder and the leftovers that it notes, as far as it can. Its executors must be gone.
void clear_scratch(const std::string& path);

}  // namespace shoal::worker
