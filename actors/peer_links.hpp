#pragma once

#include <deque>
#include <map>

#include "actors/link.hpp"
#include "blocks/block_store.hpp"
#include "wire/tls.hpp"

namespace shoal::actors {

/// Fetches blocks from other workers, over one connection to each that is made on first use. Their bytes land
/// straight in the reader's pool. It lives in an actor on the loop, which passes it its links' events.
class PeerLinks {
 public:
  struct Fetch {
    blocks::FetchRequest request;
    std::shared_ptr<blocks::Carver> carver;
    /// Is called once, and not before `fetch` returns.
    std::function<void(blocks::Gathered)> done;
  };

  PeerLinks(Runtime& runtime, LinkOwner owner) : runtime_(runtime), owner_(std::move(owner)) {}

  void set_credentials(wire::TlsContext tls) { tls_ = std::move(tls); }

  void fetch(WorkerId holder, std::string_view address, Fetch fetch);
  void on(const Received& received);
  void on(const Closed& closed);
  /// Fails whatever is asked of the worker.
  void give_up(WorkerId holder, const std::string& reason);

  /// Gives up on those that have owed an answer since the last call. Returns true if any answers are still
  /// owed.
  bool drop_silent();

 private:
  struct Open {
    Fetch fetch;
    blocks::Piece landed;
  };
  struct Peer {
    std::uint64_t dial = 0;
    LinkPtr link;  ///< Null while it is dialled.
    std::map<std::uint64_t, Open> open;
    bool silent = false;
  };

  struct Dial {
    WorkerId holder{};
    std::string address;
    std::uint64_t attempt = 0;
  };

  void start_dials();
  void dial(Dial wanted);
  void connected(WorkerId holder, std::unique_ptr<wire::Stream> stream);
  wire::Landing place(WorkerId holder, const Frame& frame, std::size_t bytes);

  Runtime& runtime_;
  LinkOwner owner_;
  std::optional<wire::TlsContext> tls_;
  std::map<WorkerId, Peer> peers_;
  std::map<LinkPtr, WorkerId> holders_;
  std::deque<Dial> waiting_dials_;
  std::size_t running_dials_ = 0;
  std::uint64_t last_id_ = 0;
};

}  // namespace shoal::actors
