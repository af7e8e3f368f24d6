#include "actors/worker_actor.hpp"

#include "actors/heartbeat.hpp"
#include "base/log.hpp"
#include "executor/query.hpp"
#include "executor/selection.hpp"
#include "protocol/client_codec.hpp"
#include "wire/lease_codec.hpp"

namespace shoal::actors {

WorkerActor::WorkerActor(Runtime& runtime, Address<Message> self, Setup setup)
    : runtime_(runtime), self_(std::move(self)), setup_(std::move(setup)), core_(setup_.machine) {}

void WorkerActor::on(WarmUp warm_up) {
  if (leaving_) return;
  core_.warm_up(warm_up.executors, runtime_.now(), commands_);
  dispatch();
}

void WorkerActor::on(Join join) {
  if (leaving_) return;
  setup_.offer.data_address = std::move(join.data_address);
  names_ = {setup_.offer.name, std::move(join.listen_host), std::move(join.advertised_host)};
  std::vector<std::uint64_t> jobs;
  jobs.reserve(stages_.size());
  for (const auto& [job, stages] : stages_) jobs.push_back(raw(job));
  uplink_.open(std::move(join.link), protocol::encode_hello(runtime_.arenas, setup_.offer, uplink_.reports(),
                                                            core_.leases(), jobs));
  silent_beats_ = 0;
  beat_alarm_.set(runtime_.now() + timeout_ / beats_per_timeout, self_, Beat{});
}

void WorkerActor::on(Drain drain) {
  if (!uplink_.link()) return drain.done();
  on_drained_ = std::move(drain.done);
  // Otherwise it asks once it is welcomed, since leases may be on their way.
  if (uplink_.welcomed())
    uplink_.link()->send(protocol::simple(runtime_.arenas, &msg::Message::Builder::setLeave));
}

void WorkerActor::on(AwaitIdle await) {
  const Time now = runtime_.now();
  // Without the scheduler it could not hand over what it holds of a job.
  const bool needed = !uplink_.welcomed() && !stages_.empty();
  const Time due = (needed ? now : core_.idle_since().value_or(now)) + await.time;
  due <= now ? await.done() : self_.send_at(due, std::move(await));
}

void WorkerActor::on(Leave leave) {
  leaving_ = true;
  left_ = std::move(leave.done);
  uplink_.close();
  core_.stop_all(runtime_.now(), commands_);
  dispatch();
}

void WorkerActor::on(const Received& received) {
  if (received.link == uplink_.link()) {
    from_scheduler(received.frame);
  } else if (const auto found = executor_links_.find(received.link); found != executor_links_.end()) {
    from_executor(executors_.at(found->second), received.frame);
  }
  dispatch();
}

void WorkerActor::from_scheduler(const Frame& frame) {
  silent_beats_ = 0;
  if (frame->isLease()) {
    const auto lease = frame->getLease();
    const auto& stage = stages_.at(JobId{lease.getJob()}).at(lease.getStage());
    unassigned_[LeaseId{lease.getId()}] = {frame, stage};
    core_.on_lease(protocol::decode_assignment(lease, stage->getStage()), runtime_.now(), commands_);
  } else if (frame->isStage()) {
    stages_[JobId{frame->getStage().getJob()}][frame->getStage().getIndex()] = frame;
  } else if (frame->isStored()) {
    uplink_.on_stored(frame->getStored());
  } else if (frame->isFetch()) {
    setup_.keeper.send(Received{uplink_.link(), frame});
  } else if (frame->isRoster()) {
    on_roster(frame);
  } else if (frame->isStop()) {
    core_.stop(LeaseId{frame->getStop()}, runtime_.now(), commands_);
  } else if (frame->isRelease()) {
    const auto release = frame->getRelease();
    const JobId job{release.getJob()};
    if (release.isWholeJob()) {
      stages_.erase(job);
      core_.on_job_ended(job, runtime_.now(), commands_);
    }
    setup_.keeper.send(KeeperActor::Drop{job,
                                         release.isStage() ? std::optional(release.getStage()) : std::nullopt,
                                         protocol::decode(release.getOutputs())});
  } else if (frame->isMove()) {
    on_move(frame);
  } else if (frame->isTrust()) {
    setup_.keeper.send(protocol::decode(frame->getTrust()));
  } else if (frame->isDone() && on_drained_) {
    on_drained_();
  } else if (frame->isLost()) {
    setup_.feeder.send(FeederActor::HolderLost{WorkerId{frame->getLost()}});
  } else if (frame->isWelcome()) {
    on_welcome(frame->getWelcome());
  } else if (frame->isHeartbeat()) {
    timeout_ = Duration{frame->getHeartbeat()};
    uplink_.link()->send(frame);
  } else if (frame->isFailure()) {
    lose_scheduler(view(frame->getFailure().getMessage()), true);
  }
}

void WorkerActor::on_welcome(msg::Welcome::Reader welcome) {
  log::info("joined the scheduler, in its epoch {}", welcome.getEpoch());
  timeout_ = Duration{welcome.getTimeoutNanoseconds()};
  uplink_.on_welcome(welcome.getAdopted());
  if (on_drained_) on(Drain{on_drained_});
  // The cards went with the old link. Stopping one rank makes the gang start again.
  for (auto& [id, executor] : executors_) {
    if (const auto lease = std::exchange(executor.enrolled, std::nullopt))
      core_.stop(lease->id, runtime_.now(), commands_);
  }
  if (welcome.getAdopted() || stages_.empty()) return;
  core_.stop_all(runtime_.now(), commands_);
  stages_.clear();
  unassigned_.clear();
  setup_.keeper.send(KeeperActor::Drop{});
}

void WorkerActor::on(Beat) {
  beat_alarm_.rang(runtime_.now());
  if (!uplink_.link()) return;
  if (++silent_beats_ > beats_per_timeout) return lose_scheduler("it is silent", false);
  beat_alarm_.set(runtime_.now() + timeout_ / beats_per_timeout, self_, Beat{});
}

void WorkerActor::lose_scheduler(std::string_view reason, bool refused) {
  log::warning("{}: {}", refused ? "the scheduler refuses this worker" : "lost the scheduler", reason);
  uplink_.close();
  setup_.rejoin(refused);
}

void WorkerActor::from_executor(Executor& executor, const Frame& frame) {
  if (frame->isReport()) return on_report(executor, frame);
  if (!executor.lease) return;
  const FromExecutor request{executor.handle, frame, executor.stage, *executor.lease};
  const auto job = executor.stage->getStage().getJob();
  if (frame->isRead()) {
    setup_.feeder.send(request);
  } else if (frame->isBorrow() || (frame->isPublish() && stages_.contains(JobId{job}))) {
    setup_.keeper.send(request);
  } else if (frame->isCard()) {
    on_card(executor, frame);
  } else if (frame->isLog() && frame->getLog().getJob() == job) {
    const bool dropped = !uplink_.log(frame);
    if (!std::exchange(executor.logs_dropped, dropped) && dropped) {
      uplink_.notice(protocol::encode_notice(
          runtime_.arenas, JobId{job},
          "\nshoal: standard error comes faster than the scheduler takes it; some is left out\n"));
    }
  }
}

void WorkerActor::on_card(Executor& executor, const Frame& frame) {
  const auto lease = wire::decode_lease(frame->getCard().getLease());
  if (lease.id != executor.lease || frame->getCard().getBytes().size() > protocol::max_card_bytes)
    return setup_.host->signal({executor.handle.id, true});
  executor.enrolled = lease;
  if (uplink_.welcomed()) uplink_.link()->send(frame);
}

void WorkerActor::on_roster(const Frame& frame) {
  const auto roster = frame->getRoster();
  const StageId stage{JobId{roster.getJob()}, roster.getStage()};
  for (auto& [id, executor] : executors_) {
    auto& lease = executor.enrolled;
    if (!lease || lease->stage != stage || lease->attempt != roster.getAttempt()) continue;
    lease.reset();
    executor.handle.link->send(frame);
  }
}

void WorkerActor::on_move(const Frame& frame) {
  auto moved = protocol::decode(frame->getMove());
  stages_.try_emplace(moved.stage.job);
  const auto done = [this, moved](const std::string& problem) {
    // The job may have been released while its blocks were on their way.
    if (!stages_.contains(moved.stage.job)) setup_.keeper.send(KeeperActor::Drop{moved.stage.job});
    if (uplink_.welcomed()) uplink_.link()->send(protocol::encode_moved(runtime_.arenas, moved, problem));
  };
  try {
    const auto pool = setup_.host->pool_of(frame->getMove().getAccount());
    setup_.feeder.send(FeederActor::TakeOver{
        frame, std::make_shared<blocks::Intake>(moved.stage, moved.outputs, pool), done});
  } catch (const Error& error) {
    done(error.what());
  }
}

void WorkerActor::on_report(Executor& executor, const Frame& frame) {
  const auto report = frame->getReport();
  const auto ending = static_cast<Ending>(report.getEnding());
  const auto id = executor.handle.id;
  if (core_.on_report(id, wire::decode_lease(report.getLease()), report.getDoneEnd(), ending, runtime_.now(),
                      commands_)) {
    uplink_.report(frame);
  }
  if (ending != Ending::none) {
    executor.lease.reset();
    executor.enrolled.reset();
    end_lease(id, false);
  }
  totals_.add(report.getCounters());
}

void WorkerActor::end_lease(worker::ExecutorId executor, bool executor_gone) const {
  setup_.keeper.send(LeaseEnded{executor, executor_gone});
  setup_.feeder.send(LeaseEnded{executor, executor_gone});
}

void WorkerActor::on(const Closed& closed) {
  if (closed.link == uplink_.link()) return lose_scheduler(closed.reason, false);
  const auto found = executor_links_.extract(closed.link);
  if (!found) return;
  executors_.at(found.mapped()).link_closed = true;
  reap_if_gone(found.mapped());
}

void WorkerActor::on(Exited exited) {
  Executor& dead = executors_.at(exited.executor);
  dead.exited = true;
  // A process that a user's program has forked would hold the link open.
  if (dead.stage && dead.stage->getStage().getProgram().size() != 0)
    setup_.host->kill_orphans(exited.executor);
  reap_if_gone(exited.executor);
}

void WorkerActor::reap_if_gone(worker::ExecutorId id) {
  const auto found = executors_.find(id);
  const Executor& dead = found->second;
  if (!dead.exited || !dead.link_closed) return;
  const auto how = setup_.host->reap(id);
  if (dead.lease && executor::has_query(dead.stage->getStage()))
    setup_.host->remove_scratch(executor::spill_folder_name(dead.stage->getStage(), *dead.lease));
  executors_.erase(found);
  end_lease(id, true);
  core_.on_exit(id, how, runtime_.now(), commands_);
  dispatch();
}

void WorkerActor::on(Inspect inspect) {
  totals_.arenas = runtime_.arenas.counters();
  totals_.connected = uplink_.welcomed();
  totals_.executors = core_.executors();
  totals_.leases = core_.leases().size();
  setup_.keeper.send(KeeperActor::Inspect{totals_, std::move(inspect.figures)});
}

void WorkerActor::on(Wake) {
  alarm_.rang(runtime_.now());
  core_.on_time(runtime_.now(), commands_);
  dispatch();
}

void WorkerActor::dispatch() {
  // Carrying one out may bring more.
  while (!commands_.empty()) {
    for (const auto& command : std::exchange(commands_, {}))
      std::visit([this](auto& one) { carry_out(one); }, command);
  }
  if (const auto budget = core_.pool_budget_bytes(); std::exchange(budget_bytes_, budget) != budget) {
    setup_.keeper.send(KeeperActor::SetBudget{budget});
  }
  alarm_.set(core_.next_wakeup(), self_, Wake{});
  if (!left_ || !executors_.empty()) return;
  setup_.host.reset();
  std::exchange(left_, std::nullopt)->set_value();
}

void WorkerActor::carry_out(const worker::Spawn& spawn) {
  const auto id = spawn.executor;
  try {
    const auto pool = setup_.host->pool_of(spawn.account);
    const auto link = setup_.host->spawn(spawn, self_, [this, id] { self_.send(Exited{id}); });
    executors_[id] = {{id, link, pool}};
    executor_links_[link] = id;
    ++totals_.executors_started;
  } catch (const Error& error) {
    log::warning("{}", error.what());
    core_.on_exit(id, {fmt::format("did not start: {}", error.what())}, runtime_.now(), commands_);
  }
}

void WorkerActor::carry_out(const worker::Assign& assign) {
  const auto frames = unassigned_.extract(assign.lease.id);
  const auto found = executors_.find(assign.executor);
  if (found == executors_.end()) return;
  auto& executor = found->second;
  const auto& [lease, stage] = frames.mapped();
  setup_.host->prepare(assign, stage->getStage());
  if (const auto first = executor::first_selection(stage->getStage(), assign.lease)) {
    const auto read = Frame::encode(runtime_.arenas, 0, [&](msg::Message::Builder out) {
      executor::encode_start(*first, out.initRead());
    });
    setup_.feeder.send(FromExecutor{executor.handle, read, stage, assign.lease.id});
  }
  if (std::exchange(executor.stage, stage) != stage) executor.handle.link->send(stage);
  executor.handle.link->send(protocol::encode(runtime_.arenas, assign, names_));
  executor.handle.link->send(lease);
  executor.lease = assign.lease.id;
  if (executor::plans_for_several(stage->getStage())) warm_others(executor);
}

void WorkerActor::warm_others(const Executor& planner) {
  auto wanted = planner.stage->getStage().getWork().getChain().getQuery().getTasks() - 1;
  for (auto& [id, other] : executors_) {
    if (wanted == 0 || other.lease || other.handle.pool != planner.handle.pool) continue;
    if (other.stage && other.stage->getStage().getProgram().size() != 0) continue;
    --wanted;
    other.handle.link->send(other.stage = planner.stage);
  }
}

void WorkerActor::carry_out(const worker::Signal& signal) const { setup_.host->signal(signal); }

void WorkerActor::carry_out(const worker::CheckMemory& check) {
  if (setup_.host->exceeds_memory(check.executor)) core_.on_memory_exceeded(check.executor, commands_);
}

void WorkerActor::carry_out(const worker::ReportEnd& end) {
  unassigned_.erase(end.lease.id);
  uplink_.report(protocol::encode(runtime_.arenas, end));
}

}  // namespace shoal::actors
