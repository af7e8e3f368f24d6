#pragma once

#include "actors/keeper_actor.hpp"
#include "actors/peer_links.hpp"
#include "blocks/input_reader.hpp"

namespace shoal::actors {

/// The I/O actor that brings executors their input blocks, from this worker and from others, a little ahead
/// of their reading.
class FeederActor {
 public:
  struct SetCredentials {
    wire::TlsContext tls;
  };
  struct HolderLost {
    WorkerId worker{};
  };
  /// Fetches a draining worker's outputs for the keeper. `done` gets what went wrong, if anything.
  struct TakeOver {
    Frame move;
    std::shared_ptr<blocks::Intake> intake;
    std::function<void(const std::string&)> done;
  };
  struct CheckPeers {};
  using Message = std::variant<SetCredentials, FromExecutor, LeaseEnded, HolderLost, TakeOver, Received,
                               Closed, CheckPeers>;

  FeederActor(Runtime& runtime, Address<Message> self, WorkerId worker, Address<KeeperActor::Message> keeper);

  void on(const SetCredentials& credentials);
  void on(const FromExecutor& request);
  void on(LeaseEnded ended) { feeds_.erase(ended.executor); }
  void on(HolderLost lost);
  void on(const TakeOver& request);
  void on(const Received& received);
  void on(const Closed& closed);
  void on(CheckPeers);

 private:
  /// One input of one task.
  struct Reading {
    std::uint64_t id = 0;
    blocks::InputReader reader;
    std::vector<blocks::Piece> ready;
    std::size_t ready_bytes = 0;
    /// To be sent in place of the next batch.
    Frame failure;
    bool awaited = false;
  };
  /// What one lease reads.
  struct Feed {
    LinkPtr link;
    Frame stage;
    std::shared_ptr<blocks::Carver> carver;
    std::optional<Reading> reading;
    /// These pin their memory while the executor uses them.
    std::map<std::uint64_t, std::vector<blocks::Piece>> batches;
  };

  /// For a fetch. A peer that leaves it unanswered will be given up.
  PeerLinks& watched_peers(bool encrypted);
  void advance(worker::ExecutorId executor, Feed& feed);
  void fetch(worker::ExecutorId executor, const Feed& feed, blocks::InputReader::Fetch wanted);
  void on_fetched(worker::ExecutorId executor, std::uint64_t reading, WorkerId holder,
                  blocks::Gathered answer);

  Runtime& runtime_;
  Address<Message> self_;
  WorkerId worker_;
  Address<KeeperActor::Message> keeper_;
  /// Stages from before and after a change of `encrypt_data` may run side by side.
  PeerLinks peers_;
  PeerLinks clear_peers_;
  std::map<worker::ExecutorId, Feed> feeds_;
  std::uint64_t last_id_ = 0;
  Alarm alarm_;
};

}  // namespace shoal::actors
