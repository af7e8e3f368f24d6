#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/lease.hpp"
#include "base/time.hpp"
#include "blocks/fetch.hpp"
#include "job/plan.hpp"
#include "shoal/error.hpp"

/// What the scheduler is told.
namespace shoal::scheduler {

/// What a listing or planning task decided.
struct Refinement {
  std::string bytes;
  std::uint32_t tasks = 0;
  std::uint64_t input_bytes = 0;
  /// For each step of a query after its planning.
  std::vector<StepSize> steps;
};

/// As `msg::Report`.
struct Report {
  /// What only `shoal status` and `shoal report` use.
  struct Measures {
    Duration ended_unix{};
    Duration cut_off{};
    TaskIndex slowest_task = 0;
    Duration slowest{};
    std::uint64_t peak_memory_bytes = 0;
    std::uint64_t block_bytes_read = 0;
    std::uint64_t spilled_bytes = 0;
  };

  Lease lease;
  TaskIndex done_end = 0;
  Ending ending = Ending::none;
  std::optional<Error> failure;
  WorkerId lost_holder{};
  std::uint64_t output_bytes = 0;
  std::uint64_t checksum = 0;
  Duration busy{};
  Duration sync{};
  Refinement refinement;
  std::vector<std::uint64_t> partition_bytes;
  std::string lesson;
  Measures measures;

  [[nodiscard]] Duration started_unix() const { return measures.ended_unix - busy - measures.cut_off; }
  /// Whether the task at `done_end` has run in vain.
  [[nodiscard]] bool cut_short() const { return ending != Ending::none && done_end < lease.tasks.end; }
};

/// A lease that has not been reported on to its end.
struct OpenLease {
  Lease lease;  ///< With the tasks that remain.
  Time since;
};

/// How to reach the rank that has a lease.
struct Card {
  Lease lease;
  std::string bytes;
};

struct Submission {
  JobId job{};
  std::string user;
  job::Plan plan;
  /// Its output goes to a client that waits for it, and so is never printed a second time.
  bool attached = false;
  /// No worker will join, so a gang that does not fit is refused.
  bool embedded = false;
  /// That of its tasks. Empty for each worker's own.
  std::string account;
  /// A task's failure ends the job only once nothing else can run.
  bool keep_going = false;
};

struct WorkerOffer {
  WorkerId id{};
  std::string name;
  std::string data_address;
  NamedResources resources;
  Labels labels;
  std::string account;  ///< As in `msg::Hello`.
};

/// As `msg::Printed`.
struct PrintPosition {
  std::uint32_t stages = 0;
  TaskIndex next_task = 0;
  std::uint32_t blocks = 0;
  LeaseId lease{};
};

/// A worker's answer to a `Pull`.
struct Pulled {
  JobId job{};
  WorkerId worker{};
  std::uint64_t id = 0;
  blocks::FetchProgress progress;
};

}  // namespace shoal::scheduler
