#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "executor/worker_link.hpp"
#include "files/listing.hpp"

namespace shoal::executor {

/// What a task that succeeded has to report.
struct TaskResult {
  std::vector<blocks::BlockEntry> entries;
  /// Its blocks are yet to be written. Their entries come with a later task's, or from `flush`.
  bool held_back = false;
  std::uint64_t output_bytes = 0;
  std::uint64_t checksum = 0;
  std::uint64_t block_bytes_encoded = 0;
  std::uint64_t block_bytes_read = 0;
  Duration sync{};
  /// Only a stage of one task has one. `tasks` and `total_bytes` are set by a listing.
  std::optional<files::Listing> refinement;
  /// From the planning of a query.
  std::vector<StepSize> steps;
};

/// Runs the tasks of one stage, with whatever is the same for all of them prepared once.
class StageRunner {
 public:
  virtual ~StageRunner() = default;

  /// `slot` stays valid until `end_lease`.
  virtual void begin_lease(const Lease& /*lease*/, msg::Slot::Reader /*slot*/) {}
  virtual TaskResult run(TaskIndex task) = 0;
  /// These are called after a failure too.
  virtual std::vector<blocks::BlockEntry> flush() { return {}; }
  virtual void end_lease() {}
};

}  // namespace shoal::executor
