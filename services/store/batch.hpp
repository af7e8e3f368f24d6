#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/ids.hpp"

namespace shoal::store {

/// A message that the store keeps without reading it. Those it gives back are 8-byte aligned.
using Bytes = std::string;

using WallTime = std::chrono::system_clock::time_point;

struct AddJob {
  JobId job{};
  std::string user;
  Bytes submission;
};

/// Ignored unless the job is stored and unfinished.
struct AppendJournal {
  JobId job{};
  Bytes entry;
};

/// A piece of one attempt's standard error.
struct LogChunk {
  std::string stage;
  TaskIndex task = 0;
  std::uint32_t attempt = 0;
  Bytes bytes;

  bool operator==(const LogChunk&) const = default;
};

/// Ignored unless the job is stored, as is `AppendOutput`.
struct AppendLog {
  JobId job{};
  LogChunk chunk;
};

struct AppendOutput {
  JobId job{};
  Bytes bytes;
};

/// Keeps the status, logs and output, and replaces the journal by a timeline.
struct FinishJob {
  JobId job{};
  Bytes status;
  WallTime time;
  bool keep_submission = false;
};

/// Replaces a worker of the same id.
struct AddWorker {
  WorkerId worker{};
  std::string name;
};

struct RemoveWorker {
  WorkerId worker{};
};

/// Replaces a user of the same name.
struct User {
  std::string name;
  std::string account;
  std::uint64_t serial = 0;  ///< Of the user's one valid certificate.

  bool operator==(const User&) const = default;
};

struct RemoveUser {
  std::string name;
};

/// Replaces the list of workers' certificates that outlive the access file that they came from.
struct SpareWorkers {
  std::vector<std::uint64_t> serials;
};

struct SetDrained {
  std::string name;
  bool drained = true;
};

/// Removes finished jobs, with all that they left: those that finished before `before`, and all but the
/// `keep` that finished last.
struct Prune {
  std::uint32_t keep = 0;
  WallTime before;
};

using Change = std::variant<AddJob, AppendJournal, AppendLog, AppendOutput, FinishJob, AddWorker,
                            RemoveWorker, User, RemoveUser, SpareWorkers, SetDrained, Prune>;

/// Changes that are applied in order, all or none, at the cost of one sync.
using Batch = std::vector<Change>;

}  // namespace shoal::store
