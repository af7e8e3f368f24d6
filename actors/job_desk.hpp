#pragma once

#include <map>
#include <span>

#include "actors/registrar.hpp"
#include "scheduler/scheduler.hpp"

namespace shoal::actors {

/// The part of the scheduler's actor that deals with clients about jobs: it takes them in, stores them, and
/// passes on their logs, output and ends.
class JobDesk {
 public:
  /// Runs a change of the core, and then carries out its commands.
  using Drive = std::function<void(const std::function<void(scheduler::Commands&)>&)>;

  JobDesk(const Runtime& runtime, scheduler::Scheduler& core, Archive& archive, const Registrar& registrar,
          Drive drive, JobId last_job);

  /// Throws an `invalid` error if the configuration lacks what a stored job needs, such as its queue.
  static void check_recoverable(const blocks::Arenas& arenas, const ClusterConfig& config,
                                std::span<const store::UnfinishedJob> jobs);
  void recover(const store::UnfinishedJob& stored);

  /// Throws to refuse it.
  void on_request(const LinkPtr& client, const Caller& caller, const Frame& request);
  void on_client_gone(const LinkPtr& client);
  /// Cancels the jobs whose clients have not come back after a restart, once enough beats have passed.
  void on_beat();

  void on_log(const Frame& frame);
  /// `fetched` holds the next blocks of the job's output.
  void print(JobId id, const Frame& fetched);
  void on_ended(const scheduler::JobStatus& status);

  [[nodiscard]] msg::StoredJob::Reader definition(JobId job) const {
    return jobs_.at(job).stored->getStoredJob();
  }

 private:
  struct Job {
    Frame stored;
    std::string user;
    /// The `shoal run` that takes its logs and output. Without one, the output is stored.
    LinkPtr attached;
    std::vector<LinkPtr> waiting;
    Frame final_status;
    std::uint64_t log_bytes = 0;
    std::uint64_t output_bytes = 0;
    bool logs_dropped = false;
  };

  void submit(const LinkPtr& client, const std::string& user, msg::Submit::Reader submit);
  void retry(const LinkPtr& client, const Frame& stored, const std::string& user);
  void attach(const LinkPtr& client, JobId job);
  void admit(JobId job, const std::string& user, const Frame& stored);
  void enter(JobId job, const std::string& user, const Frame& stored);
  void forget(JobId job);
  void store_log(Job& job, msg::Log::Reader log);
  [[nodiscard]] Frame encode(const scheduler::JobStatus& status) const;
  [[nodiscard]] Frame status_of(JobId job) const;
  [[nodiscard]] Frame live_timeline_of(JobId job) const;
  /// Those that run come first.
  [[nodiscard]] Frame unfinished_jobs(const Caller& caller, std::size_t most) const;

  const Runtime& runtime_;
  const blocks::Arenas& arenas_;
  scheduler::Scheduler& core_;
  Archive& archive_;
  const Registrar& registrar_;
  Drive drive_;
  JobId last_job_;
  std::size_t forgotten_ = 0;  ///< Since the heap was last trimmed with no job left.
  /// From admission until the end is stored.
  std::map<JobId, Job> jobs_;
  /// The size of each user's part of these.
  std::map<std::string, std::uint64_t> stored_bytes_;
  /// The folders in which these keep their tasks' results.
  std::map<std::string, JobId> keepers_;
  /// The jobs that each client is attached to or waits for.
  std::multimap<LinkPtr, JobId> interests_;
  /// Jobs that were attached before the restart, until their clients are back.
  std::set<JobId> orphans_;
  int beats_ = 0;
  store::WallTime next_prune_;
};

}  // namespace shoal::actors
