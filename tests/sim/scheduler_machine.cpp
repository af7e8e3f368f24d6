#include "sim/scheduler_machine.hpp"

#include "base/overloaded.hpp"
#include "wire/lease_codec.hpp"

namespace shoal::sim {

using actors::SchedulerActor;
using actors::StoreActor;

void SchedulerMachine::start() {
  process_ = &world_.start(fmt::format("scheduler{}", ++epoch_));
  leases_ = {};
  actor_ = process_->spawn<SchedulerActor>(
      actors::Home::loop, SchedulerActor::Setup{.config = config_,
                                                .drained_workers = {drained_.begin(), drained_.end()},
                                                .store = process_->receive<StoreActor::Message>(
                                                    [this](auto& request) { serve(request); }),
                                                .epoch = Epoch{epoch_},
                                                .last_job = jobs_.empty() ? JobId{} : jobs_.rbegin()->first});
  SchedulerActor::Start start;
  for (const auto& [id, job] : unfinished_) start.jobs.push_back(job);
  for (const auto& [id, name] : workers_) start.workers.push_back({id, name});
  actor_->send(std::move(start));
}

void SchedulerMachine::dial(Process& caller, const wire::Identity& identity, const actors::LinkOwner& owner,
                            const std::function<void(LinkPtr)>& connected) {
  caller.after(world_.up_to(40ms), [=, this, &caller] {
    if (!process_->alive() || process_->frozen() || process_->cut_off() || caller.cut_off())
      return dial(caller, identity, owner, connected);
    actors::LinkOwner scheduler(*actor_);
    scheduler.on_received = [this](actors::Received received) {
      on_received(received.frame);
      actor_->send(std::move(received));
    };
    const auto [theirs, ours] = world_.connect(
        {caller, owner}, {*process_, scheduler, [this](const Frame& frame) { on_sent(frame); }});
    actor_->send(SchedulerActor::Connected{ours, identity});
    connected(theirs);
  });
}

void SchedulerMachine::serve(StoreActor::Message& request) {
  if (const auto* ask = std::get_if<StoreActor::Ask>(&request)) {
    const auto job = actors::job_asked_about(ask->request);
    require(statuses_.contains(job), "job {} was acknowledged, and is forgotten", raw(job));
    return ask->reply(Frame::copy_of(process_->arenas, statuses_.at(job)), {});
  }
  auto& write = std::get<StoreActor::Write>(request);
  for (const auto& change : write.batch) {
    const auto* appended = std::get_if<store::AppendJournal>(&change);
    require(appended == nullptr || !leases_.stale[appended->entry],
            "a report is accepted on tasks that have since been leased again");
  }
  process_->after(slow_disk_ ? world_.up_to(80ms) : world_.delay(), [this, write = std::move(write)] {
    for (const auto& change : write.batch) store(change);
    world_.trace("{} changes are synced", write.batch.size());
    process_->after(world_.up_to(1ms), write.done);
  });
}

void SchedulerMachine::store(const store::Change& change) {
  const auto open = [&](const store::Bytes& bytes) { return Frame::copy_of(process_->arenas, bytes); };
  std::visit(
      Overloaded{[&](const store::AddJob& added) {
                   const auto stored = open(added.submission);
                   jobs_[added.job] =
                       &audits_.at(stored->getStoredJob().getSubmit().getEnvironment().getFolder());
                   unfinished_[added.job] = {added.job, added.user, added.submission};
                 },
                 [&](const store::AppendJournal& appended) {
                   if (unfinished_.contains(appended.job))
                     unfinished_.at(appended.job).journal.push_back(appended.entry);
                 },
                 [&](const store::AppendOutput& output) { jobs_.at(output.job)->on_printed(output.bytes); },
                 [&](const store::FinishJob& finished) {
                   unfinished_.erase(finished.job);
                   statuses_[finished.job] = finished.status;
                   jobs_.at(finished.job)->on_ended(open(finished.status)->getJobStatus());
                 },
                 [&](const store::AddWorker& added) { workers_[added.worker] = added.name; },
                 [&](const store::RemoveWorker& removed) { workers_.erase(removed.worker); },
                 [&](const store::SetDrained& set) {
                   drained_.erase(set.name);
                   if (set.drained) drained_.insert(set.name);
                 },
                 [](const auto&) {}},
      change);
}

void SchedulerMachine::on_sent(const Frame& frame) {
  if (!frame->isLease()) return;
  const Lease lease = wire::decode_lease(frame->getLease());
  for (TaskIndex task = lease.tasks.first; task < lease.tasks.end; ++task)
    leases_.latest[{lease.stage, task}] = lease.id;
}

void SchedulerMachine::on_received(const Frame& frame) {
  if (frame->isHello()) {
    for (const auto report : frame->getHello().getReports())
      on_received(Frame::copy_of(process_->arenas, view(report)));
  }
  if (!frame->isReport()) return;
  const Lease lease = wire::decode_lease(frame->getReport().getLease());
  bool stale = false;
  for (TaskIndex task = lease.tasks.first; task < frame->getReport().getDoneEnd(); ++task) {
    const auto latest = leases_.latest.find({lease.stage, task});
    stale |= latest != leases_.latest.end() && latest->second != lease.id;
  }
  leases_.stale.emplace(frame.bytes(), stale);
}

void SchedulerMachine::require_idle() {
  SchedulerActor::Inspect request;
  auto figures = request.figures.get_future().share();
  actor_->send(std::move(request));
  process_->defer([figures] {
    for (const auto& queue : std::get<metrics::SchedulerFigures>(figures.get()).snapshot->queues)
      require(queue.jobs + queue.running_slots + queue.waiting_tasks == 0, "a queue is still charged");
  });
}

}  // namespace shoal::sim
