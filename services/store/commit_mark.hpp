#pragma once

#include <cstdint>
#include <string>

#include "base/system.hpp"

namespace shoal::store {

/// Counts a database's commits in a file beside it. SQLite takes a lost or garbled log, or an emptied
/// database, for one in which less has happened; this tells the two apart. It is never synced, so it may only
/// lag.
class CommitMark {
 public:
  /// Throws if the database had commits, and is missing or empty. SQLite would then delete its log too.
  explicit CommitMark(std::string database_path);

  /// Throws if the database has fewer commits than it once had.
  void require_reached(std::uint64_t commits);
  void advance();

 private:
  std::string database_path_;
  Fd file_;
  std::uint64_t commits_ = 0;
};

}  // namespace shoal::store
