#include "actors/peer_links.hpp"

#include "base/error.hpp"
#include "protocol/data_codec.hpp"
#include "wire/dial.hpp"

namespace shoal::actors {
namespace {

constexpr Duration peer_dial_time = std::chrono::seconds(10);
/// Each takes a thread. With one for every peer, a large shuffle's handshakes would starve the heartbeats.
constexpr std::size_t most_dials_at_once = 4;

}  // namespace

void PeerLinks::fetch(WorkerId holder, std::string_view address, Fetch fetch) {
  const auto id = ++last_id_;
  auto& peer = peers_[holder];
  if (peer.link) peer.link->send(protocol::encode_fetch(runtime_.arenas, id, fetch.request));
  peer.open[id].fetch = std::move(fetch);
  if (peer.dial == 0) {
    // In a random order, or all readers of a shuffle would call the same worker at once.
    const auto place = static_cast<std::ptrdiff_t>(random_u64() % (waiting_dials_.size() + 1));
    waiting_dials_.insert(waiting_dials_.begin() + place, {holder, std::string(address), peer.dial = id});
  }
  start_dials();
}

void PeerLinks::start_dials() {
  for (; !waiting_dials_.empty() && running_dials_ < most_dials_at_once; waiting_dials_.pop_front()) {
    if (peers_.contains(waiting_dials_.front().holder)) dial(std::move(waiting_dials_.front()));
  }
}

void PeerLinks::dial(Dial wanted) {
  ++running_dials_;
  runtime_.detach([this, holder = wanted.holder, attempt = wanted.attempt,
                   address = std::move(wanted.address), tls = tls_.value()] {
    const auto stream = std::make_shared<std::unique_ptr<wire::Stream>>();
    std::string problem;
    try {
      *stream = wire::dial(tls, wire::parse_address(address), wire::Role::worker, peer_dial_time);
    } catch (const Error& error) {
      problem = error.what();
    }
    runtime_.defer([this, holder, attempt, stream, problem] {
      --running_dials_;
      start_dials();
      const auto peer = peers_.find(holder);
      if (peer == peers_.end() || peer->second.dial != attempt) return;
      *stream ? connected(holder, std::move(*stream)) : give_up(holder, problem);
    });
  });
}

void PeerLinks::connected(WorkerId holder, std::unique_ptr<wire::Stream> stream) {
  auto& peer = peers_.at(holder);
  const auto placer = [this, holder](const Frame& frame, std::size_t bytes) {
    return place(holder, frame, bytes);
  };
  peer.link = make_socket_link(runtime_, std::move(stream), owner_, {.placer = placer});
  holders_[peer.link] = holder;
  for (const auto& [id, open] : peer.open)
    peer.link->send(protocol::encode_fetch(runtime_.arenas, id, open.fetch.request));
}

wire::Landing PeerLinks::place(WorkerId holder, const Frame& frame, std::size_t bytes) {
  auto& asked = peers_.at(holder).open;
  const auto found = frame->isFetched() ? asked.find(frame->getFetched().getId()) : asked.end();
  if (found == asked.end()) fail(Fault::failed, "it sent what was not asked for");
  auto& [fetch, landed] = found->second;
  landed = fetch.carver->carve(bytes);
  return {landed.span(), landed.extent};
}

void PeerLinks::on(const Received& received) {
  const auto holder = holders_.find(received.link);
  if (holder == holders_.end() || !received.frame->isFetched()) return;
  auto& peer = peers_.at(holder->second);
  const auto fetched = received.frame->getFetched();
  const auto answered = peer.open.extract(fetched.getId());
  if (!answered) return;
  peer.silent = false;
  const auto& [fetch, landed] = answered.mapped();
  blocks::Gathered gathered;
  try {
    gathered = protocol::decode_fetched(fetched, landed, fetch.request.outputs.size());
  } catch (const Error& error) {
    gathered.progress.problem = error.what();
  }
  fetch.done(std::move(gathered));
}

void PeerLinks::on(const Closed& closed) {
  if (const auto holder = holders_.find(closed.link); holder != holders_.end())
    give_up(holder->second, closed.reason);
}

void PeerLinks::give_up(WorkerId holder, const std::string& reason) {
  const auto peer = peers_.extract(holder);
  if (!peer) return;
  if (const auto& link = peer.mapped().link) {
    link->close();
    holders_.erase(link);
  }
  for (const auto& [id, open] : peer.mapped().open) open.fetch.done({.progress = {.problem = reason}});
}

bool PeerLinks::drop_silent() {
  std::vector<WorkerId> silent;
  bool owed = false;
  for (auto& [holder, peer] : peers_) {
    // A dial has its own time limit, and may still wait for its turn.
    if (std::exchange(peer.silent, peer.link && !peer.open.empty())) silent.push_back(holder);
    owed |= !peer.open.empty();
  }
  for (const auto holder : silent) give_up(holder, "it does not answer");
  return owed;
}

}  // namespace shoal::actors
