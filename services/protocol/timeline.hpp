#pragma once

#include <functional>
#include <span>
#include <tuple>

#include "protocol/control_codec.hpp"

namespace shoal::protocol {

/// Draws a job's timeline from its journal, in bounded memory. A run is all that one lease did.
class TimelineBuilder {
 public:
  /// Enough for 100,000 tasks that get a lease each, with their retries and helpers.
  static constexpr std::size_t default_max_runs = 150'000;
  static constexpr std::size_t max_errors = 1000;
  static constexpr std::size_t max_error_bytes = 4096;

  /// Past `max_runs`, the shortest of those that have succeeded or were stopped are left out.
  explicit TimelineBuilder(std::size_t max_runs = default_max_runs) : max_runs_(max_runs) {}

  /// Takes the runs of `encode_live_timeline`, before any entry. Those that the journal ends are forgotten.
  void add_running(msg::Timeline::Reader live);
  /// Takes the journal's entries in order.
  void add(const Frame& entry);

  /// Gives a `timeline` without a status.
  Frame finish(const Arenas& arenas, const std::function<std::string(WorkerId)>& name_of) &&;

 private:
  using Outcome = msg::Timeline::Outcome;
  struct Run {
    StageIndex stage = 0;
    std::uint32_t attempt = 0;
    TaskRange done;
    WorkerId worker{};
    Duration started_unix{};
    Duration ended_unix{};
    Duration slowest{};
    TaskIndex slowest_task = 0;
    Outcome outcome = Outcome::SUCCEEDED;
    std::uint64_t output_bytes = 0;
    std::uint64_t peak_memory_bytes = 0;
    std::string error;
  };
  /// Where a lease stands: its worker, stage and attempt, and its next task.
  using Place = std::tuple<WorkerId, StageIndex, std::uint32_t, TaskIndex>;

  static Place start_of(const Run& run) { return {run.worker, run.stage, run.attempt, run.done.first}; }
  static bool matters_more(const Run& a, const Run& b);
  static void encode_run(const Run& run, msg::Timeline::Run::Builder out);

  void add(const scheduler::Report& report);
  /// Takes in what its lease has reported before.
  void join_earlier_part(Run& run);
  void keep(Run run);

  std::size_t max_runs_;
  /// A heap, with the one that matters least on top.
  std::vector<Run> runs_;
  std::map<Place, Run> unfinished_;  ///< By their ends.
  std::map<Place, Run> running_;     ///< By their starts.
  std::size_t errors_ = 0;
  std::uint64_t omitted_ = 0;
};

/// A `timeline` with a job's `jobStatus` and only the runs that go on.
Frame encode_live_timeline(const Arenas& arenas, const Frame& status,
                           std::span<const scheduler::OpenLease> leases);

/// A copy of a `timeline` with this status.
Frame with_status(const Arenas& arenas, const Frame& timeline, msg::JobStatus::Reader status);

}  // namespace shoal::protocol
