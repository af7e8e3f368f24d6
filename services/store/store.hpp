#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/system.hpp"
#include "store/batch.hpp"
#include "store/commit_mark.hpp"

namespace shoal::store {

struct UnfinishedJob {
  JobId job{};
  std::string user;
  Bytes submission;
  std::vector<Bytes> journal;  ///< In the order of appending.
};

struct FinishedJob {
  JobId job{};
  std::string user;
  Bytes status;
};

struct KnownWorker {
  WorkerId worker{};
  std::string name;
};

/// A place in a job's logs or output; 0 is the start. It stays valid as more is appended.
using Cursor = std::uint64_t;

/// Whole chunks in the order of appending: as many as fit the byte limit, but at least one. So an empty page
/// means that there is no more for now.
template <class Chunk>
struct Page {
  std::vector<Chunk> chunks;
  Cursor next = 0;
};

struct LogFilter {
  std::optional<std::string> stage;
  std::optional<TaskIndex> task;
};

/// That of the files of the store in this folder. Any thread may ask.
std::uint64_t size_bytes(const std::string& folder);

class Database;

/// The scheduler's durable state. One thread at a time may use it. Every failure is an `Error` that names
/// the file.
class Store {
 public:
  /// Makes the folder and the store if they are missing, and locks the folder while the object lives. A
  /// folder in use, and a store that is damaged or of a newer format, are refused and left as they are.
  explicit Store(const std::string& folder);
  ~Store();

  /// Counts a start of the scheduler, durably. The first is 1.
  Epoch next_epoch();

  /// Returns once the changes are on disk. If it throws, as when the disk is full, nothing has changed.
  /// `timeline_of` is asked about each job that finishes, while its whole journal can still be read.
  void apply(const Batch& batch, const std::function<Bytes(JobId)>& timeline_of = {});

  /// Of all jobs ever added, pruned ones too; 0 if there were none.
  JobId highest_job_id();

  /// These lists are in the order of their ids.
  std::vector<UnfinishedJob> unfinished_jobs();
  std::vector<FinishedJob> finished_jobs();
  std::vector<KnownWorker> workers();

  std::vector<User> users();
  std::vector<std::uint64_t> spared_workers();
  std::vector<std::string> drained_workers();

  std::optional<FinishedJob> finished_job(JobId job);
  /// That of a finished job, if it was kept.
  std::optional<Bytes> kept_submission(JobId job);

  /// That of a finished job, unless it finished in a store of an older format.
  std::optional<Bytes> timeline(JobId job);
  /// In the order of appending.
  void read_journal(JobId job, const std::function<void(Bytes)>& take);
  /// That of any worker that an unfinished job may have run on.
  std::optional<std::string> worker_name(WorkerId worker);

  Page<LogChunk> logs(JobId job, const LogFilter& filter, Cursor from, std::size_t limit_bytes);
  Page<Bytes> output(JobId job, Cursor from, std::size_t limit_bytes);

 private:
  Fd lock_;
  CommitMark mark_;
  std::unique_ptr<Database> database_;
};

}  // namespace shoal::store
