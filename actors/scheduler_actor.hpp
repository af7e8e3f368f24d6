#pragma once

#include <future>
#include <unordered_map>

#include "actors/drain_desk.hpp"
#include "actors/job_desk.hpp"
#include "actors/listener.hpp"
#include "actors/outbox.hpp"
#include "metrics/endpoint.hpp"

namespace shoal::actors {

/// Decodes what workers and clients send, tells the `scheduler::Scheduler`, and carries out its commands.
class SchedulerActor {
 public:
  /// An embedded scheduler has only the first.
  struct Setup {
    ClusterConfig config;
    std::optional<std::string> config_path;
    Registrar::Setup registrar;
    std::vector<std::string> drained_workers;
    std::optional<Address<StoreActor::Message>> store;
    Epoch epoch{1};
    JobId last_job{};
  };

  /// Comes first.
  struct Start {
    std::vector<store::UnfinishedJob> jobs;
    std::vector<store::KnownWorker> workers;
  };
  struct Connected {
    LinkPtr link;
    wire::Identity peer;
  };
  struct Inspect {
    std::promise<metrics::Figures> figures;
  };
  struct Round {};
  struct Wake {};
  struct Flush {};
  struct Beat {};
  using Message =
      std::variant<Start, Accepted, Connected, Received, Closed, Inspect, Round, Wake, Flush, Beat>;

  SchedulerActor(Runtime& runtime, Address<Message> self, Setup setup);

  void on(const Start& start);
  void on(Accepted accepted);
  void on(Connected connected);
  void on(const Received& received);
  void on(const Closed& closed);
  void on(Inspect inspect);
  void on(Round);
  void on(Wake);
  void on(Flush);
  void on(Beat);

 private:
  struct Session {
    wire::Identity peer;
    std::optional<WorkerId> worker;  ///< Once it has said hello.
    int silent_beats = 0;
    /// The latest group commit with reports of its, and their number.
    std::pair<std::uint64_t, std::shared_ptr<std::uint32_t>> unacknowledged;
  };
  /// What a worker has said about a lease, while the others are still awaited.
  struct Testimony {
    LeaseId lease{};
    LinkPtr link;
    std::function<void(Session&)> hear;
  };
  /// An answer that stays the same while its snapshot does.
  struct SnapshotAnswer {
    std::shared_ptr<const placement::Snapshot> snapshot;
    Frame frame;
  };

  void from_client(const LinkPtr& link, const Session& session, const Frame& frame);
  void from_worker(const LinkPtr& link, Session& session, const Frame& frame);
  void administer(const LinkPtr& link, const Frame& frame);
  void enrol(const LinkPtr& link, const Frame& frame);
  void revoke_worker(const LinkPtr& client, const std::string& name);
  void end_revoked_sessions();
  void greet(const LinkPtr& link, Session& session, msg::Hello::Reader hello);
  void on_report(const LinkPtr& link, Session& session, const Frame& frame, bool in_hello);
  /// Calls `hear` at once, or else when the recovery ends.
  template <class Hear>
  void in_turn(LeaseId lease, const LinkPtr& link, Session& session, Hear hear);
  void hear_testimonies();
  void journal(JobId job, const Frame& entry);
  void acknowledge(const LinkPtr& link, Session& session);
  void reload();
  void end_session(const LinkPtr& link, std::string_view reason);
  void send(JobId job, WorkerId worker, const Frame& frame);

  /// Carries out the core's commands, and arranges a round.
  void dispatch();
  void carry_out();
  void carry_out(const scheduler::Brief& brief);
  void carry_out(const scheduler::Grant& grant);
  void carry_out(const scheduler::Roster& roster);
  void carry_out(const scheduler::Stop& stop);
  void carry_out(const scheduler::Release& release);
  void carry_out(const scheduler::Move& move);
  void carry_out(const scheduler::SetAside& aside);
  void carry_out(const scheduler::Drained& drained);
  void carry_out(const scheduler::Pull& pull);
  void carry_out(const scheduler::Record& record);
  void carry_out(const scheduler::AwaitStore& await);
  void carry_out(const scheduler::WorkerGone& gone);
  void carry_out(const scheduler::JobEnded& ended);

  Runtime& runtime_;
  const blocks::Arenas& arenas_;
  Address<Message> self_;
  Setup setup_;
  scheduler::Scheduler core_;
  scheduler::Commands commands_;
  Archive archive_;
  Outbox outbox_{archive_};
  Registrar registrar_;
  JobDesk desk_;
  DrainDesk drains_;
  std::map<LinkPtr, Session> sessions_;
  std::unordered_map<WorkerId, LinkPtr> workers_;
  std::map<JobId, std::map<StageIndex, Frame>> briefs_;
  std::vector<Testimony> testimonies_;
  /// The links of those that are welcomed with the next commit.
  std::set<LinkPtr> unstored_workers_;
  SnapshotAnswer nodes_;
  SnapshotAnswer queues_;
  Histogram rounds_;
  bool round_due_ = false;
  Alarm round_alarm_;
  Alarm flush_alarm_;
};

}  // namespace shoal::actors
