#include "actors/drain_desk.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "protocol/control_codec.hpp"

namespace shoal::actors {

void DrainDesk::require_known(const std::string& name) const {
  const auto& cluster = core_.cluster();
  if (cluster.find(name) != nullptr || cluster.lost().contains(name) || drained_.contains(name)) return;
  std::vector<std::string> known;
  const auto snapshot = cluster.allocator.snapshot();
  known.reserve(snapshot->nodes.size());
  for (const auto& node : snapshot->nodes) known.push_back(cluster.at(node.id).offer.name);
  fail(Fault::invalid, "there is no worker {}{}", quote(name), suggest(name, known));
}

void DrainDesk::drain(const LinkPtr& client, const std::string& name) {
  if (core_.is_recovering() && core_.cluster().find(name) == nullptr) {
    fail(Fault::unreachable, "the scheduler has restarted, and {} has not come back yet; try again",
         quote(name));
  }
  require_known(name);
  drained_.insert(name);
  archive_.add(store::SetDrained{name});
  if (const auto* worker = core_.cluster().find(name)) return await(client, worker->offer.id);
  archive_.soon([client, frame = done()] { client->send(frame); });
}

void DrainDesk::undrain(const LinkPtr& client, const std::string& name) {
  require_known(name);
  drained_.erase(name);
  archive_.add(store::SetDrained{name, false});
  if (const auto* worker = core_.cluster().find(name);
      worker != nullptr && !leaving_.contains(worker->offer.id)) {
    core_.set_draining(worker->offer.id, false);
    answer(worker->offer.id,
           blocks::failure_frame(arenas_, {Fault::failed, "the worker has been undrained"}));
  }
  archive_.soon([client, frame = done()] { client->send(frame); });
}

void DrainDesk::on_leaving(const LinkPtr& link, WorkerId worker) {
  leaving_.insert(worker);
  await(link, worker);
}

void DrainDesk::await(const LinkPtr& link, WorkerId worker) {
  waiting_.emplace(worker, link);
  core_.set_draining(worker, true);
  const auto& entry = *core_.cluster().find(worker);
  if (entry.state == scheduler::Worker::State::drained) return answer(worker, done());
  log::info("worker {} is draining", quote(entry.offer.name));
}

void DrainDesk::on_joined(const scheduler::WorkerOffer& offer) {
  if (drained_.contains(offer.name)) core_.set_draining(offer.id, true);
}

void DrainDesk::on_drained(WorkerId worker) {
  log::info("worker {} is drained", quote(core_.cluster().find(worker)->offer.name));
  answer(worker, done());
}

void DrainDesk::on_lost(WorkerId worker) {
  leaving_.erase(worker);
  answer(worker,
         blocks::failure_frame(arenas_, {Fault::failed, "the worker was lost before it had drained"}));
}

void DrainDesk::answer(WorkerId worker, const Frame& frame) {
  // Its last reports and moves are stored first, since it may be switched off at once.
  while (const auto waiter = waiting_.extract(worker))
    archive_.soon([link = waiter.mapped(), frame] { link->send(frame); });
}

Frame DrainDesk::done() const { return protocol::simple(arenas_, &msg::Message::Builder::setDone); }

}  // namespace shoal::actors
