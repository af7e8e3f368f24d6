#pragma once

#include <future>
#include <set>

#include "actors/disk_actor.hpp"
#include "actors/executor_handle.hpp"
#include "actors/listener.hpp"
#include "blocks/intake.hpp"
#include "metrics/endpoint.hpp"
#include "wire/trust.hpp"

namespace shoal::actors {

/// The I/O actor that owns a worker's blocks: it lends executors the segments that they write, spills what
/// exceeds the budget, and serves blocks to whoever reads them.
class KeeperActor {
 public:
  struct AddPool {
    std::shared_ptr<blocks::Pool> pool;
  };
  struct SetBudget {
    std::uint64_t bytes = 0;
  };
  /// For a reader on this worker. Spilled blocks arrive in room from `carver`.
  struct Gather {
    blocks::FetchRequest request;
    std::shared_ptr<blocks::Carver> carver;
    std::function<void(blocks::Gathered)> done;
  };
  struct Drop {
    std::optional<JobId> job;  ///< Otherwise all.
    std::optional<StageIndex> stage;
    std::vector<blocks::OutputName> outputs;  ///< Otherwise all.
  };
  /// Blocks from a draining worker. `done` gets what went wrong, if anything, once there is room for more.
  struct TakeIn {
    std::shared_ptr<blocks::Intake> intake;
    blocks::Gathered answer;
    std::function<void(const std::string&)> done;
  };
  struct Inspect {
    metrics::WorkerFigures so_far;
    std::promise<metrics::Figures> figures;
  };
  struct Trim {};
  /// A `Received` holds a fetch, from another worker or from the scheduler.
  using Message = std::variant<AddPool, SetBudget, FromExecutor, LeaseEnded, Gather, Drop, TakeIn,
                               wire::Trust, Accepted, Received, Closed, Inspect, Trim>;

  KeeperActor(Runtime& runtime, Address<Message> self);

  void on(AddPool added) { pools_.push_back(std::move(added.pool)); }
  void on(SetBudget budget);
  void on(const FromExecutor& request);
  void on(LeaseEnded ended);
  void on(Gather gather);
  void on(const Drop& drop);
  void on(TakeIn request);
  void on(wire::Trust trust);
  void on(Accepted accepted);
  void on(const Received& received);
  void on(const Closed& closed) { peers_.erase(closed.link); }
  void on(Inspect inspect);
  void on(Trim);

 private:
  /// What an executor may still name in an output.
  struct Loans {
    blocks::BlockStore::Segments segments;
    std::set<blocks::SegmentId> open;
  };

  void take_back(const FromExecutor& request);
  void lend(const FromExecutor& request);
  /// Lends to those who wait, as far as there is room, and spills to make more.
  void balance();
  void start_spills(std::uint64_t bytes);
  [[nodiscard]] blocks::PoolUsage usage() const;
  void note_activity();

  Runtime& runtime_;
  Address<Message> self_;
  Address<DiskActor::Message> disk_;
  blocks::BlockStore store_;
  std::vector<std::shared_ptr<blocks::Pool>> pools_;
  std::map<worker::ExecutorId, Loans> loans_;
  std::deque<FromExecutor> borrowers_;
  std::vector<std::function<void(const std::string&)>> intakes_;
  /// With the serials of their certificates.
  std::map<LinkPtr, std::uint64_t> peers_;
  wire::Trust trust_;
  std::uint64_t budget_bytes_ = 0;
  std::uint64_t last_segment_ = 0;
  bool spilling_ = false;
  Time last_activity_;
  Alarm trim_alarm_;
  metrics::WorkerFigures totals_;
};

}  // namespace shoal::actors
