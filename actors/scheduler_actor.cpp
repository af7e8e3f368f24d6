#include "actors/scheduler_actor.hpp"

#include <algorithm>
#include <array>

#include "actors/heartbeat.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "job/cluster_config.hpp"
#include "protocol/client_codec.hpp"
#include "protocol/data_codec.hpp"
#include "wire/lease_codec.hpp"

namespace shoal::actors {
namespace {

constexpr std::size_t max_enrolment_bytes = 16 * kib;

bool is_client(const wire::Identity& peer) {
  return peer.role == wire::Role::admin || peer.role == wire::Role::user;
}

bool is_open_to_users(const Frame& request) {
  using Message = msg::Message;
  constexpr std::array open{
      Message::SUBMIT,     Message::GET_STATUS,  Message::WAIT,        Message::CANCEL,  Message::RETRY,
      Message::LIST_JOBS,  Message::READ_PAGE,   Message::EXPLAIN,     Message::PRINTED, Message::REATTACH,
      Message::LIST_NODES, Message::LIST_QUEUES, Message::GET_TIMELINE};
  return std::ranges::find(open, request->which()) != open.end();
}

}  // namespace

SchedulerActor::SchedulerActor(Runtime& runtime, Address<Message> self, Setup setup)
    : runtime_(runtime),
      arenas_(runtime.arenas),
      self_(std::move(self)),
      setup_(std::move(setup)),
      core_(setup_.config, setup_.epoch),
      archive_(runtime, setup_.store, [this](Time time) { flush_alarm_.set(time, self_, Flush{}); }),
      registrar_(arenas_, archive_, std::move(setup_.registrar), [this] { end_revoked_sessions(); }),
      desk_(
          runtime, core_, archive_, registrar_,
          [this](const auto& change) {
            change(commands_);
            dispatch();
          },
          setup_.last_job),
      drains_(arenas_, core_, archive_, setup_.drained_workers) {}

void SchedulerActor::on(const Start& start) {
  std::vector<WorkerId> known;
  known.reserve(start.workers.size());
  for (const auto& worker : start.workers) known.push_back(worker.worker);
  // With no job to take up, nothing depends on what the workers have done.
  core_.await(known, setup_.last_job,
              start.jobs.empty() ? Time{} : runtime_.now() + setup_.config.worker_timeout);
  for (const auto& job : start.jobs) desk_.recover(job);
  dispatch();
  on(Beat{});
}

void SchedulerActor::on(Accepted accepted) {
  LinkSettings settings{.quota = accepted.quota, .metered = is_client(accepted.peer)};
  if (accepted.peer.role == wire::Role::enrolment) settings.limit_bytes = max_enrolment_bytes;
  on(Connected{make_socket_link(runtime_, std::move(accepted.stream), self_, settings), accepted.peer});
}

void SchedulerActor::on(Connected connected) { sessions_[connected.link].peer = std::move(connected.peer); }

void SchedulerActor::on(const Received& received) {
  const auto& [link, frame] = received;
  const auto found = sessions_.find(link);
  if (found == sessions_.end()) return;
  auto& session = found->second;
  session.silent_beats = 0;
  bool may_ask_again = false;
  try {
    registrar_.require_valid(session.peer);
    may_ask_again = is_client(session.peer);
    if (may_ask_again) return from_client(link, session, frame);
    if (session.peer.role == wire::Role::worker) return from_worker(link, session, frame);
    enrol(link, frame);
  } catch (const Error& error) {
    link->send(blocks::failure_frame(arenas_, error));
    if (!may_ask_again) end_session(link, error.what());
  }
}

void SchedulerActor::enrol(const LinkPtr& link, const Frame& frame) {
  if (sessions_.at(link).peer.role != wire::Role::enrolment || !frame->isEnrol()) {
    fail(Fault::unreachable, "this access file only lets a worker join; commands need a user's");
  }
  link->send(registrar_.enrol(frame->getEnrol()));
  end_session(link, "it has enrolled");
}

void SchedulerActor::from_client(const LinkPtr& link, const Session& session, const Frame& frame) {
  const auto answer_from_snapshot = [&](SnapshotAnswer& answer, const auto& encode) {
    const auto snapshot = core_.cluster().allocator.snapshot();
    if (answer.snapshot != snapshot) answer = {snapshot, encode(*snapshot)};
    link->send(answer.frame);
  };
  if (frame->isEnrol())
    fail(Fault::unreachable, "a worker needs worker.access, and this is a user's access file");
  if (!is_open_to_users(frame)) {
    if (session.peer.role != wire::Role::admin)
      fail(Fault::unreachable, "only the administrator may do that, and this is the access file of {}",
           quote(session.peer.name));
    administer(link, frame);
  } else if (frame->isListNodes()) {
    answer_from_snapshot(
        nodes_, [&](auto& snapshot) { return protocol::encode_nodes(arenas_, snapshot, core_.cluster()); });
  } else if (frame->isListQueues()) {
    answer_from_snapshot(queues_, [&](auto& snapshot) { return protocol::encode_queues(arenas_, snapshot); });
  } else {
    desk_.on_request(link, {session.peer.name, session.peer.role == wire::Role::admin}, frame);
  }
}

void SchedulerActor::administer(const LinkPtr& link, const Frame& frame) {
  if (frame->isReload()) {
    reload();
    link->send(protocol::simple(arenas_, &msg::Message::Builder::setDone));
  } else if (frame->isDrain()) {
    drains_.drain(link, frame->getDrain());
  } else if (frame->isUndrain()) {
    drains_.undrain(link, frame->getUndrain());
  } else if (frame->isRevokeWorker()) {
    revoke_worker(link, frame->getRevokeWorker());
  } else if (!registrar_.on_request(link, frame)) {
    refuse_unknown_request();
  }
  dispatch();
}

void SchedulerActor::revoke_worker(const LinkPtr& client, const std::string& name) {
  if (core_.is_recovering()) {
    fail(Fault::unreachable,
         "the scheduler has restarted, and would shut out the workers that are not back yet; try again");
  }
  drains_.require_known(name);
  std::vector<std::uint64_t> others;
  for (const auto& [link, session] : sessions_) {
    if (session.worker && session.peer.name != name) others.push_back(session.peer.serial);
  }
  registrar_.spare_only(client, std::move(others));
}

void SchedulerActor::end_revoked_sessions() {
  std::vector<LinkPtr> revoked;
  for (const auto& [link, session] : sessions_) {
    try {
      registrar_.require_valid(session.peer);
    } catch (const Error& error) {
      link->send(blocks::failure_frame(arenas_, error));
      revoked.push_back(link);
    }
  }
  for (const auto& link : revoked) end_session(link, "its certificate is revoked");
  const auto trust = protocol::encode(arenas_, registrar_.trust());
  for (const auto& [worker, link] : workers_) link->send(trust);
}

void SchedulerActor::reload() {
  if (!setup_.config_path) fail(Fault::invalid, "the scheduler was started without --config");
  const auto config = job::read_cluster_config(*setup_.config_path);
  core_.reconfigure(config);
  setup_.config = config;
  log::info("the configuration is reloaded");
}

template <class Hear>
void SchedulerActor::in_turn(LeaseId lease, const LinkPtr& link, Session& session, Hear hear) {
  if (!core_.is_recovering()) return hear(session);
  testimonies_.push_back({lease, link, std::move(hear)});
}

void SchedulerActor::hear_testimonies() {
  // A lease may follow from another worker's report that was not stored. That report's lease is the older.
  std::ranges::stable_sort(testimonies_, {}, &Testimony::lease);
  for (const auto& [lease, link, hear] : std::exchange(testimonies_, {})) {
    if (const auto session = sessions_.find(link); session != sessions_.end()) hear(session->second);
  }
}

void SchedulerActor::greet(const LinkPtr& link, Session& session, msg::Hello::Reader hello) {
  auto offer = protocol::decode_offer(hello);
  offer.name = session.peer.name;
  const bool adopted = core_.add_worker(offer, runtime_.now());
  session.worker = offer.id;
  workers_[offer.id] = link;
  log::info("worker {} has joined with {}", quote(offer.name), format_resources(offer.resources));
  archive_.add(store::AddWorker{offer.id, offer.name});
  const auto welcome = protocol::encode_welcome(arenas_, setup_.epoch, adopted, setup_.config.worker_timeout);
  if (adopted || !archive_.keeps()) {
    link->send(welcome);
  } else {
    // It now forgets what it has done, so its loss must be stored first, like its coming.
    unstored_workers_.insert(link);
    archive_.soon([this, link, welcome] {
      unstored_workers_.erase(link);
      link->send(welcome);
    });
  }
  link->send(protocol::encode(arenas_, registrar_.trust()));
  drains_.on_joined(offer);
  if (!adopted) return;

  for (const auto bytes : hello.getReports())
    on_report(link, session, Frame::copy_of(arenas_, view(bytes)), true);
  for (const auto message : hello.getLeases()) {
    if (const auto lease = wire::decode_lease(message); lease.worker == offer.id)
      in_turn(lease.id, link, session, [this, lease](Session&) { core_.adopt(lease, commands_); });
  }
  for (const auto job : hello.getJobs()) core_.recall(JobId{job}, offer.id, commands_);
}

void SchedulerActor::from_worker(const LinkPtr& link, Session& session, const Frame& frame) {
  if (!session.worker) {
    if (!frame->isHello()) fail(Fault::unreachable, "a worker must say hello first");
    greet(link, session, frame->getHello());
  } else if (frame->isReport()) {
    on_report(link, session, frame, false);
  } else if (frame->isCard()) {
    if (const auto card = protocol::decode(frame->getCard()); card.lease.worker == session.worker)
      in_turn(card.lease.id, link, session, [this, card](Session&) { core_.on_card(card, commands_); });
  } else if (frame->isLeave()) {
    drains_.on_leaving(link, *session.worker);
  } else if (frame->isMoved()) {
    const auto moved = protocol::decode(frame->getMoved());
    const auto problem = view(frame->getMoved().getProblem());
    if (!problem.empty())
      log::warning("worker {} cannot take blocks over: {}", quote(session.peer.name), quote(problem));
    if (moved.target == session.worker) core_.on_moved(moved, problem.empty(), commands_);
  } else if (frame->isFetched()) {
    const auto fetched = frame->getFetched();
    const scheduler::Pulled answer{JobId{fetched.getJob()}, *session.worker, fetched.getId(),
                                   protocol::decode_progress(fetched)};
    if (core_.on_pulled(answer, commands_)) desk_.print(answer.job, frame);
  } else {
    if (frame->isLog()) desk_.on_log(frame);
    return;
  }
  dispatch();
}

void SchedulerActor::on_report(const LinkPtr& link, Session& session, const Frame& frame, bool in_hello) {
  if (!frame->isReport() || WorkerId{frame->getReport().getLease().getWorker()} != session.worker)
    fail(Fault::unreachable, "it reported on another worker's lease");
  auto hear = [this, link, frame, in_hello, report = protocol::decode(frame->getReport())](Session& from) {
    if (in_hello ? core_.catch_up(report) : core_.on_report(report, commands_))
      journal(report.lease.stage.job, frame);
    acknowledge(link, from);
  };
  in_turn(LeaseId{frame->getReport().getLease().getId()}, link, session, std::move(hear));
}

void SchedulerActor::journal(JobId job, const Frame& entry) {
  if (archive_.keeps()) archive_.add(store::AppendJournal{job, std::string(entry.bytes())});
}

void SchedulerActor::acknowledge(const LinkPtr& link, Session& session) {
  // One message covers all of a worker's reports in a group commit.
  auto& [commit, count] = session.unacknowledged;
  if (count && commit == archive_.next_commit()) {
    ++*count;
    return;
  }
  session.unacknowledged = {archive_.next_commit(), std::make_shared<std::uint32_t>(1)};
  archive_.later([this, link, total = count] {
    link->send(protocol::simple(arenas_, &msg::Message::Builder::setStored, *total));
  });
}

void SchedulerActor::on(const Closed& closed) { end_session(closed.link, closed.reason); }

void SchedulerActor::end_session(const LinkPtr& link, std::string_view reason) {
  const auto session = sessions_.extract(link);
  if (!session) return;
  link->close();
  desk_.on_client_gone(link);
  const auto worker = session.mapped().worker;
  if (!worker) return;
  if (const auto name = quote(session.mapped().peer.name);
      core_.cluster().find(*worker)->state == scheduler::Worker::State::drained) {
    log::info("worker {} has left", name);
  } else {
    log::warning("worker {} is lost: {}", name, reason);
  }
  workers_.erase(*worker);
  drains_.on_lost(*worker);
  core_.lose_worker(*worker, commands_);
  dispatch();
}

void SchedulerActor::on(Beat) {
  const auto heartbeat =
      protocol::simple(arenas_, &msg::Message::Builder::setHeartbeat, setup_.config.worker_timeout.count());
  std::vector<LinkPtr> silent;
  for (auto& [link, session] : sessions_) {
    if (is_client(session.peer)) continue;
    if (session.worker) link->send(heartbeat);
    if (++session.silent_beats > beats_per_timeout) silent.push_back(link);
  }
  for (const auto& link : silent)
    end_session(link, "it has been silent for " + format_duration(setup_.config.worker_timeout));
  desk_.on_beat();
  if (core_.retry_moves()) dispatch();
  self_.send_at(runtime_.now() + setup_.config.worker_timeout / beats_per_timeout, Beat{});
}

void SchedulerActor::on(Inspect inspect) {
  inspect.figures.set_value(metrics::SchedulerFigures{.arenas = arenas_.counters(),
                                                      .counters = core_.counters(),
                                                      .snapshot = core_.cluster().allocator.snapshot(),
                                                      .epoch = setup_.epoch,
                                                      .recovering = core_.is_recovering(),
                                                      .rounds = rounds_,
                                                      .store = archive_.figures()});
}

void SchedulerActor::on(Flush) {
  flush_alarm_.rang(runtime_.now());
  archive_.flush();
}

void SchedulerActor::on(Wake) {
  round_alarm_.rang(runtime_.now());
  dispatch();
}

void SchedulerActor::on(Round) {
  round_due_ = false;
  const Time now = runtime_.now();
  if (core_.ends_recovery_at(now)) hear_testimonies();
  core_.run_round(now, commands_);
  carry_out();
  rounds_.add(runtime_.now() - now);
  round_alarm_.set(core_.next_wakeup(), self_, Wake{});
}

void SchedulerActor::dispatch() {
  carry_out();
  // It queues behind the events that wait, so that one round serves them all.
  if (!std::exchange(round_due_, true)) self_.send(Round{});
}

void SchedulerActor::carry_out() {
  for (const auto& command : commands_) std::visit([this](const auto& one) { carry_out(one); }, command);
  commands_.clear();
}

void SchedulerActor::send(JobId job, WorkerId worker, const Frame& frame) {
  const auto found = workers_.find(worker);
  if (found == workers_.end()) return;
  if (unstored_workers_.contains(found->second)) outbox_.hold(job);
  outbox_.send(job, found->second, frame);
}

void SchedulerActor::carry_out(const scheduler::Brief& brief) {
  const auto [job, stage] = brief.stage;
  briefs_[job][stage] = protocol::encode(arenas_, brief, desk_.definition(job), setup_.epoch);
}

void SchedulerActor::carry_out(const scheduler::Grant& grant) {
  const auto& lease = grant.lease;
  const auto [job, stage] = lease.stage;
  if (grant.with_brief) send(job, lease.worker, briefs_.at(job).at(stage));
  send(job, lease.worker, protocol::encode(arenas_, lease));
}

void SchedulerActor::carry_out(const scheduler::Roster& roster) {
  const auto frame = protocol::encode(arenas_, roster);
  for (const auto worker : roster.workers) send(roster.stage.job, worker, frame);
}

void SchedulerActor::carry_out(const scheduler::Stop& stop) {
  send(stop.job, stop.worker, protocol::simple(arenas_, &msg::Message::Builder::setStop, raw(stop.lease)));
}

void SchedulerActor::carry_out(const scheduler::Release& release) {
  send(release.job, release.worker, protocol::encode(arenas_, release));
}

void SchedulerActor::carry_out(const scheduler::Move& move) {
  send(move.stage.job, move.target, protocol::encode(arenas_, move));
}

void SchedulerActor::carry_out(const scheduler::SetAside& aside) {
  log::warning("worker {} is set aside for {}: its last {} tasks have failed, while others' succeed",
               quote(core_.cluster().find(aside.worker)->offer.name),
               format_duration(scheduler::Health::time_aside), scheduler::Health::telling_failures);
}

void SchedulerActor::carry_out(const scheduler::Drained& drained) { drains_.on_drained(drained.worker); }

void SchedulerActor::carry_out(const scheduler::Pull& pull) {
  send(pull.request.stage.job, pull.worker, protocol::encode_fetch(arenas_, pull.id, pull.request));
}

void SchedulerActor::carry_out(const scheduler::Record& record) {
  if (!archive_.keeps()) return;
  journal(record.job, protocol::encode(arenas_, record));
  // A client would say it again, and stored output is in the same commit.
  if (std::holds_alternative<scheduler::PrintPosition>(record.entry)) return;
  if (std::holds_alternative<scheduler::Interrupted>(record.entry)) return;  // No decision depends on it.
  // No worker could tell a restarted scheduler of this.
  outbox_.hold(record.job);
}

void SchedulerActor::carry_out(const scheduler::AwaitStore& await) { outbox_.hold(await.job); }

void SchedulerActor::carry_out(const scheduler::WorkerGone& gone) {
  archive_.add(store::RemoveWorker{gone.worker});
  const auto frame = protocol::simple(arenas_, &msg::Message::Builder::setLost, raw(gone.worker));
  for (const auto& [worker, link] : workers_) link->send(frame);
}

void SchedulerActor::carry_out(const scheduler::JobEnded& ended) {
  briefs_.erase(ended.status.id);
  desk_.on_ended(ended.status);
}

}  // namespace shoal::actors
