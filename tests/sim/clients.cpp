#include "sim/clients.hpp"

#include "protocol/plan_codec.hpp"

namespace shoal::sim {
namespace {

wire::Identity administrator() { return {wire::Role::admin, "admin"}; }

}  // namespace

JobClient::JobClient(Site& site, const std::string& folder)
    : site_(site), process_(site.world.start(folder)), audit_(site.audits.at(folder)) {
  dial();
}

void JobClient::dial() {
  site_.scheduler.dial(process_, administrator(),
                       process_.receive_frames([this](const Frame& frame) { on(frame); }),
                       [this](LinkPtr link) {
                         link_ = std::move(link);
                         on_connected();
                       });
}

void JobClient::on_connected() {
  const Workload& workload = audit_.workload();
  link_->send(Frame::encode(process_.arenas, job_ ? 0 : 8 * kib, [&](msg::Message::Builder out) {
    if (delivered_) return out.setReattach(delivered_->getPrinted());
    if (job_) return workload.attached ? out.initReattach().setJob(*job_) : out.setWait(*job_);
    auto submit = out.initSubmit();
    protocol::encode(workload.plan, submit.initPlan());
    submit.initEnvironment().setFolder(process_.name());
    if (workload.keep_going) submit.getEnvironment().initKeeping();
    submit.setAttach(workload.attached);
  }));
}

void JobClient::cancel() {
  if (!job_ || !link_ || finished()) return;
  audit_.excuse("was cancelled");
  link_->send(protocol::simple(process_.arenas, &msg::Message::Builder::setCancel, *job_));
}

void JobClient::on(const Frame& frame) {
  if (!frame) {
    link_ = nullptr;
    if (job_) return dial();
    // Nobody knows whether the job was stored.
    audit_.excuse("was cancelled");
    return site_.world.kill(process_);
  }
  require(!frame->isFailure(), "a client is refused");
  if (frame->isSubmitted()) {
    job_ = frame->getSubmitted();
    if (!audit_.workload().attached) on_connected();
  } else if (frame->isPrinted()) {
    announced_ = frame;
  } else if (frame->isFetched()) {
    for (const auto piece : frame.attachment().pieces) audit_.on_printed(piece);
    delivered_ = std::exchange(announced_, {});
    require(static_cast<bool>(delivered_), "a client is not told how far its output has come");
    link_->send(Frame::encode(process_.arenas, 0,
                              [&](msg::Message::Builder out) { out.setPrinted(delivered_->getPrinted()); }));
  } else if (frame->isJobStatus()) {
    require(audit_.ended(), "a client hears of a job's end before that is stored");
    audit_.on_ended(frame->getJobStatus());
    site_.world.kill(process_);
  }
}

void drain_by_command(Site& site, WorkerMachine& worker) {
  if (!worker.process().alive()) return;
  Process& client = site.world.start("drain");
  const auto on_answer = [&](const Frame& frame) {
    site.world.kill(client);
    if (frame && frame->isDone()) return worker.kill();
    site.world.after(100ms, [&] { drain_by_command(site, worker); });
  };
  site.scheduler.dial(client, administrator(), client.receive_frames(on_answer), [&](const LinkPtr& link) {
    link->send(Frame::encode(client.arenas, 0,
                             [&](msg::Message::Builder out) { out.setDrain(worker.process().name()); }));
  });
}

}  // namespace shoal::sim
