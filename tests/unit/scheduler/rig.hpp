#pragma once

#include <deque>
#include <functional>

#include "scheduler/scheduler.hpp"

namespace shoal::test {

using namespace scheduler;

/// Plans made by hand. A stage reads every task of each stage in `inputs`, and keeps blocks.
job::Stage stage_of(std::string name, std::uint32_t tasks, const std::vector<StageIndex>& inputs = {});
job::Stage printing(job::Stage stage);
job::Stage ganged(job::Stage stage, std::uint32_t retries = 0);
job::Stage with_command(job::Stage stage);

/// The real scheduler with make-believe workers and a make-believe store, for one job. A task's result is a
/// number that depends on its inputs' results, and the job prints those of its last stage.
class Rig {
 public:
  static constexpr JobId job{1};

  /// Each worker has one core.
  Rig(job::Plan plan, int worker_count);

  static WorkerOffer offer_of(WorkerId worker);
  WorkerId add_worker();
  void lose_worker(WorkerId worker);
  /// Starts a new scheduler from all but the last `unstored` journal entries. The workers all come back.
  void restart(std::size_t unstored);
  void cancel();

  /// Each lease sends its number as its card.
  void send_card(const Lease& lease);
  /// Runs the tasks of one of the leases, by its position. With an `ending`, its first task ends so instead.
  void finish(std::size_t position, Ending ending = Ending::finished);
  /// Finishes leases, oldest first, until there are none or the condition holds.
  void run(const std::function<bool()>& until = {});

  /// Stages for which this is true give another result in each attempt.
  std::function<bool(StageIndex)> varies = [](StageIndex) { return false; };
  Duration task_time = std::chrono::seconds(1);
  bool stops_come_from_outside = false;

  std::vector<WorkerId> workers;
  std::deque<Lease> leases;
  std::vector<Lease> granted;
  std::vector<Brief> briefs;
  std::vector<Roster> rosters;
  std::set<LeaseId> stopped;
  /// The results that each printed task gave.
  std::vector<std::uint64_t> printed;
  std::optional<JobStatus> ended;

  /// How many journal entries have come since the scheduler last waited for the store.
  [[nodiscard]] std::size_t unawaited_entries() const { return journal_.size() - awaited_entries_; }
  [[nodiscard]] std::size_t blocks_held() const { return blocks_.size(); }
  [[nodiscard]] const Scheduler& core() const { return *core_; }

 private:
  struct Held {
    StageIndex stage = 0;
    std::vector<std::uint64_t> results;
  };

  void settle();
  void carry_out(const Command& command);
  /// Checks that gangs start whole and apart from their earlier attempts, and that only whole ones are read.
  void check_gangs(const Brief& brief) const;
  void answer(const Pull& pull);
  /// The sum of the results that a lease reads, or the holder of one that is missing.
  std::variant<std::uint64_t, WorkerId> input_of(const Lease& lease) const;

  job::Plan plan_;
  std::uint32_t epoch_ = 1;
  std::uint64_t last_worker_ = 0;
  std::optional<Scheduler> core_;
  Commands commands_;
  std::vector<JournalEntry> journal_;
  std::size_t awaited_entries_ = 0;
  std::map<LeaseId, std::size_t> brief_of_;
  std::map<std::pair<WorkerId, blocks::OutputName>, Held> blocks_;
  /// Output is stored with the journal entry that follows it: by entry, how much was printed before.
  std::map<std::size_t, std::size_t> printed_before_;
  std::deque<std::size_t> unrecorded_;
};

}  // namespace shoal::test
