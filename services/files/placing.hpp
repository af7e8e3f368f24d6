#pragma once

#include "files/appender.hpp"
#include "files/commit.hpp"
#include "files/staging.hpp"

/// Where the size of each task's output is known beforehand, as in a sort, tasks write straight into one
/// shared file, and the commit need not copy them. Only what lies between two aligned offsets goes there, so
/// that no page has two writers. The rest, at either end, goes to the lease's piece, and the commit puts it
/// in place.
namespace shoal::files {

/// Routes one task's bytes.
class PlacedTask {
 public:
  PlacedTask(int staging_folder, std::uint64_t begin, std::uint64_t end, const std::string& what);

  void append(std::string_view bytes, Appender& piece);
  /// Returns the task's size. Throws if that is not the one foretold.
  std::uint64_t finish();

 private:
  std::string what_;
  std::uint64_t begin_;
  std::uint64_t end_;
  std::uint64_t position_;
  Appender shared_;
};

/// Builds the draft of a publication with `offsets`.
void complete_placed(const Publication& publication, const Staging& staging);

}  // namespace shoal::files
