#include "actors/feeder_actor.hpp"

#include <algorithm>
#include <ranges>

#include "protocol/data_codec.hpp"

namespace shoal::actors {
namespace {

/// Blocks wait for an executor up to this size, beyond the reader's own window.
constexpr std::size_t batch_bytes = 2 * mib;
/// The scheduler notices a dead worker sooner. This is for one that only its peers cannot reach.
constexpr Duration peer_patience = std::chrono::seconds(60);

/// A stage lists its holders in order.
std::string_view address_of(WorkerId holder, msg::Stage::Reader stage) {
  const auto holders = stage.getHolders();
  const auto positions = std::views::iota(0U, holders.size());
  const auto worker_at = [&](unsigned position) { return WorkerId{holders[position].getWorker()}; };
  const auto found = std::ranges::lower_bound(positions, holder, {}, worker_at);
  if (found == positions.end() || worker_at(*found) != holder) return {};
  return view(holders[*found].getDataAddress());
}

}  // namespace

FeederActor::FeederActor(Runtime& runtime, Address<Message> self, WorkerId worker,
                         Address<KeeperActor::Message> keeper)
    : runtime_(runtime),
      self_(std::move(self)),
      worker_(worker),
      keeper_(std::move(keeper)),
      peers_(runtime, self_),
      clear_peers_(runtime, self_) {}

void FeederActor::on(const SetCredentials& credentials) {
  peers_.set_credentials(credentials.tls);
  clear_peers_.set_credentials(credentials.tls.willing_to_go_clear());
}

void FeederActor::on(HolderLost lost) {
  for (auto* peers : {&peers_, &clear_peers_}) peers->give_up(lost.worker, "the worker is lost");
}

void FeederActor::on(const TakeOver& request) {
  const auto go_on = [this, request](const std::string& problem) {
    problem.empty() && !request.intake->finished() ? self_.send(request) : request.done(problem);
  };
  const auto pass_on = [this, request, go_on](blocks::Gathered answer) {
    if (!answer.progress.problem.empty()) return request.done(answer.progress.problem);
    keeper_.send(KeeperActor::TakeIn{request.intake, std::move(answer), go_on});
  };
  const auto move = request.move->getMove();
  watched_peers(move.getEncryptData())
      .fetch(WorkerId{move.getSource()}, view(move.getSourceAddress()),
             {request.intake->next_request(), request.intake->make_carver(), pass_on});
}

PeerLinks& FeederActor::watched_peers(bool encrypted) {
  alarm_.set(runtime_.now() + peer_patience, self_, CheckPeers{});
  return encrypted ? peers_ : clear_peers_;
}

void FeederActor::on(const Received& received) {
  for (auto* peers : {&peers_, &clear_peers_}) peers->on(received);
}

void FeederActor::on(const Closed& closed) {
  for (auto* peers : {&peers_, &clear_peers_}) peers->on(closed);
}

void FeederActor::on(const FromExecutor& request) {
  const auto& [executor, link, pool] = request.executor;
  auto& feed = feeds_[executor];
  if (!feed.link) feed = {link, request.stage, std::make_shared<blocks::Carver>(pool)};
  const auto read = request.frame->getRead();
  for (const auto batch : read.getFinishedBatches()) feed.batches.erase(batch);
  try {
    if (read.isStart())
      feed.reading = {++last_id_, protocol::open_input(read.getStart(), feed.stage->getStage())};
    if (!feed.reading) throw Error(Fault::failed, "no input is being read");
  } catch (const Error& error) {
    return link->send(protocol::encode_unreadable(runtime_.arenas, error.what(), {}));
  }
  feed.reading->awaited = true;
  advance(executor, feed);
}

void FeederActor::advance(worker::ExecutorId executor, Feed& feed) {
  auto& [id, reader, ready, ready_bytes, failure, awaited] = *feed.reading;
  if (failure) {
    if (std::exchange(awaited, false)) feed.link->send(failure);
    return;
  }
  for (auto& piece : reader.take_ready()) {
    ready_bytes += piece.bytes;
    ready.push_back(std::move(piece));
  }
  if (awaited && (!ready.empty() || reader.finished())) {
    feed.link->send(protocol::encode_batch(runtime_.arenas, ++last_id_, ready, reader.finished()));
    feed.batches[last_id_] = std::exchange(ready, {});
    ready_bytes = 0;
    awaited = false;
  }
  if (ready_bytes >= batch_bytes) return;
  for (auto& wanted : reader.next_fetches()) fetch(executor, feed, std::move(wanted));
}

void FeederActor::fetch(worker::ExecutorId executor, const Feed& feed, blocks::InputReader::Fetch wanted) {
  const auto holder = wanted.holder;
  const auto done = [this, executor, reading = feed.reading->id, holder](blocks::Gathered answer) {
    on_fetched(executor, reading, holder, std::move(answer));
  };
  if (holder == worker_)
    return keeper_.send(KeeperActor::Gather{std::move(wanted.request), feed.carver, done});
  const auto stage = feed.stage->getStage();
  watched_peers(stage.getEncryptData())
      .fetch(holder, address_of(holder, stage), {std::move(wanted.request), feed.carver, done});
}

void FeederActor::on_fetched(worker::ExecutorId executor, std::uint64_t reading, WorkerId holder,
                             blocks::Gathered answer) {
  const auto found = feeds_.find(executor);
  if (found == feeds_.end() || !found->second.reading || found->second.reading->id != reading) return;
  auto& feed = found->second;
  if (answer.progress.problem.empty()) {
    feed.reading->reader.on_fetched(holder, std::move(answer));
  } else {
    const auto problem = "its input could not be fetched: " + answer.progress.problem;
    feed.reading->failure = protocol::encode_unreadable(runtime_.arenas, problem, holder);
  }
  advance(executor, feed);
}

void FeederActor::on(CheckPeers) {
  alarm_.rang(runtime_.now());
  for (auto* peers : {&peers_, &clear_peers_}) {
    if (peers->drop_silent()) alarm_.set(runtime_.now() + peer_patience, self_, CheckPeers{});
  }
}

}  // namespace shoal::actors
