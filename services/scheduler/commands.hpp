#pragma once

#include <map>
#include <memory>
#include <set>
#include <variant>

#include "scheduler/events.hpp"
#include "scheduler/stage_figures.hpp"
#include "scheduler/task_set.hpp"

/// What the scheduler wants done, in order.
namespace shoal::scheduler {

/// What consecutive tasks of one lease left: blocks on the worker, or staged files.
struct Output {
  Tasks tasks;
  LeaseId lease{};
  WorkerId worker{};
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;
};

/// All that a stage's leases have in common, beyond the plan. It replaces any earlier one for the stage.
struct Brief {
  struct Source {
    StageIndex stage = 0;
    std::uint32_t tasks = 0;
    std::vector<Output> outputs;
    std::vector<std::uint64_t> offsets;
    bool first_attempts = false;
  };
  /// As `msg::Stage::Gang`.
  struct Gang {
    std::vector<WorkerId> workers;
    std::vector<std::string> listings;
  };

  StageId stage;
  std::uint32_t tasks = 0;
  std::uint32_t partitions = 0;
  std::uint32_t cluster_cores = 0;
  std::uint32_t largest_worker_cores = 0;
  bool measure_partitions = false;
  NamedResources resources;
  std::shared_ptr<const Refinement> listing;
  std::shared_ptr<const Refinement> refinement;
  std::vector<std::string> rows;  ///< From each listing in the chain's `rows_as_text`.
  std::vector<Source> sources;
  std::map<WorkerId, std::string> holders;  ///< Their data addresses.
  std::optional<Gang> gang;
  bool encrypt_data = true;
  std::uint64_t input_checksum = 0;
  bool job_succeeded = false;
};

struct Grant {
  Lease lease;
  bool with_brief = false;  ///< The worker has yet to see the stage's latest.
};

/// The cards of all ranks of a gang's attempt, for the workers that run them.
struct Roster {
  StageId stage;
  std::uint32_t attempt = 0;
  std::vector<std::string> cards;
  std::set<WorkerId> workers;
};

struct Stop {
  WorkerId worker{};
  JobId job{};
  LeaseId lease{};
};

/// The worker may drop a stage's blocks, or all that it has of the job.
struct Release {
  WorkerId worker{};
  JobId job{};
  std::optional<StageIndex> stage;
  std::vector<blocks::OutputName> outputs;  ///< If there are any, only these of the stage.
};

/// Outputs that have come from a draining worker to another.
struct Moved {
  StageId stage;
  std::vector<blocks::OutputName> outputs;
  WorkerId source{};
  WorkerId target{};

  bool operator==(const Moved&) const = default;
};

/// Asks the target to fetch them.
struct Move : Moved {
  std::string source_address;
  std::string account;
  bool encrypt_data = true;
};

/// Everything fails on the worker, so it is drained for a while.
struct SetAside {
  WorkerId worker{};
};

/// The worker runs nothing, and holds nothing that a job needs.
struct Drained {
  WorkerId worker{};
};

/// Asks for the next blocks of a job's standard output.
struct Pull {
  WorkerId worker{};
  std::uint64_t id = 0;
  blocks::FetchRequest request;
};

struct WidthDecided {
  StageIndex stage = 0;
  std::uint32_t tasks = 0;
};
struct BlocksLost {
  WorkerId worker{};
};
struct Cancelled {};
/// A lease has ended with no report that counts. Only the job's figures and its timeline depend on this.
struct Interrupted : OpenLease {
  bool worker_lost = false;  ///< Otherwise its attempt was void.
};

/// A job's state follows from its plan and these, in order.
using JournalEntry =
    std::variant<Report, WidthDecided, BlocksLost, Moved, PrintPosition, Cancelled, Interrupted, Error>;

/// Appends to a job's journal. Reports are not passed back this way, since the caller has their frames.
struct Record {
  JobId job{};
  std::variant<WidthDecided, BlocksLost, Moved, PrintPosition, Cancelled, Interrupted, Error> entry;
};

/// The job's later commands cannot be taken back, so they wait until its journal so far is stored.
struct AwaitStore {
  JobId job{};
};

/// Other workers should stop waiting for this one's blocks.
struct WorkerGone {
  WorkerId worker{};
};

/// `msg::JobStatus::State` has the same values.
enum class JobState { queued, running, succeeded, failed, cancelled };

struct JobStatus {
  struct Stage {
    std::string name;
    std::uint32_t tasks = 0;
    std::uint32_t done = 0;
    std::uint32_t running = 0;
    std::uint64_t output_bytes = 0;
    Duration busy{};
    bool housekeeping = false;
    StageIndex index = 0;
    std::vector<StageIndex> inputs;
    std::uint64_t file_bytes = 0;  ///< Of its input.
    StageFigures figures;
  };

  JobId id{};
  std::string name;
  std::string user;
  std::string queue;
  JobState state = JobState::queued;
  std::vector<Stage> stages;
  std::optional<Error> failure;
  std::string waiting;  ///< Why no present worker can hold one of its stages.
  Duration sync{};
};

/// The scheduler has forgotten the job.
struct JobEnded {
  JobStatus status;
};

using Command = std::variant<Brief, Grant, Roster, Stop, Release, Move, Pull, Record, AwaitStore, SetAside,
                             Drained, WorkerGone, JobEnded>;
using Commands = std::vector<Command>;

}  // namespace shoal::scheduler
