#pragma once

#include "actors/executor_host.hpp"
#include "actors/feeder_actor.hpp"
#include "actors/uplink.hpp"
#include "protocol/control_codec.hpp"
#include "resources/config.hpp"
#include "scheduler/events.hpp"

namespace shoal::actors {

/// Decodes what the scheduler and the executors send, tells the `worker::Supervisor`, and carries out its
/// commands. Stages, leases and reports pass through as the frames that they came in.
class WorkerActor {
 public:
  struct Setup {
    scheduler::WorkerOffer offer;
    worker::Machine machine;
    std::unique_ptr<ExecutorHost> host;
    Address<KeeperActor::Message> keeper;
    Address<FeederActor::Message> feeder;
    /// Asks for another `Join`. `refused` says that the scheduler turned the last one down.
    std::function<void(bool refused)> rejoin;
  };

  struct WarmUp {
    std::uint32_t executors = 0;
  };
  /// A new link to the scheduler, which this actor owns.
  struct Join {
    LinkPtr link;
    std::string data_address;
    /// The host of its data port, and how others name it. An embedded worker has only loopback.
    std::string listen_host = "127.0.0.1";
    std::string advertised_host = "127.0.0.1";
  };
  /// Asks the scheduler to be drained. `done` is called once that is so, or if there is no scheduler to ask.
  struct Drain {
    std::function<void()> done;
  };
  /// `done` is called once it has had no lease for so long.
  struct AwaitIdle {
    Duration time{};
    std::function<void()> done;
  };
  /// Ends all executors, and takes no more work.
  struct Leave {
    std::promise<void> done;
  };
  struct Inspect {
    std::promise<metrics::Figures> figures;
  };
  struct Exited {
    worker::ExecutorId executor{};
  };
  struct Wake {};
  struct Beat {};
  using Message =
      std::variant<WarmUp, Join, Drain, AwaitIdle, Leave, Received, Closed, Exited, Inspect, Wake, Beat>;

  WorkerActor(Runtime& runtime, Address<Message> self, Setup setup);

  void on(WarmUp warm_up);
  void on(Join join);
  void on(Drain drain);
  void on(AwaitIdle await);
  void on(Leave leave);
  void on(const Received& received);
  void on(const Closed& closed);
  void on(Exited exited);
  void on(Inspect inspect);
  void on(Wake);
  void on(Beat);

 private:
  struct Executor {
    ExecutorHandle handle;
    /// It is reaped when its link has closed too, and so has no more to say.
    bool exited = false;
    bool link_closed = false;
    bool logs_dropped = false;
    Frame stage;
    std::optional<LeaseId> lease;
    /// The lease of a rank that has sent its card, and waits for the roster.
    std::optional<Lease> enrolled;
  };

  void from_scheduler(const Frame& frame);
  void from_executor(Executor& executor, const Frame& frame);
  void on_welcome(msg::Welcome::Reader welcome);
  void on_report(Executor& executor, const Frame& frame);
  void on_card(Executor& executor, const Frame& frame);
  void on_roster(const Frame& frame);
  void warm_others(const Executor& planner);
  void on_move(const Frame& frame);
  void lose_scheduler(std::string_view reason, bool refused);
  void end_lease(worker::ExecutorId executor, bool executor_gone) const;
  void reap_if_gone(worker::ExecutorId id);

  void dispatch();
  void carry_out(const worker::Spawn& spawn);
  void carry_out(const worker::Assign& assign);
  void carry_out(const worker::Signal& signal) const;
  void carry_out(const worker::CheckMemory& check);
  void carry_out(const worker::ReportEnd& end);

  Runtime& runtime_;
  Address<Message> self_;
  Setup setup_;
  worker::Supervisor core_;
  worker::Commands commands_;
  protocol::WorkerNames names_;
  Uplink uplink_;
  Duration timeout_ = ClusterConfig().worker_timeout;
  int silent_beats_ = 0;
  std::map<JobId, std::map<StageIndex, Frame>> stages_;
  /// From their arrival until an executor has them: each lease and its stage.
  std::map<LeaseId, std::pair<Frame, Frame>> unassigned_;
  std::map<worker::ExecutorId, Executor> executors_;
  std::map<LinkPtr, worker::ExecutorId> executor_links_;
  std::uint64_t budget_bytes_ = 0;
  std::function<void()> on_drained_;
  bool leaving_ = false;
  std::optional<std::promise<void>> left_;
  Alarm alarm_;
  Alarm beat_alarm_;
  metrics::WorkerFigures totals_;
};

}  // namespace shoal::actors
