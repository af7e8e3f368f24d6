#pragma once

#include <map>

#include "actors/quota.hpp"
#include "actors/runtime.hpp"
#include "wire/tls.hpp"

namespace shoal::actors {

/// A caller that has proved who it is.
struct Accepted {
  std::unique_ptr<wire::Stream> stream;
  wire::Identity peer;
  std::shared_ptr<Quota> quota;
};

/// Accepts connections and takes them through their handshakes: many at once, capped in number and in time.
class Listener {
 public:
  struct Resume {};
  struct Expire {};
  using Message = std::variant<Resume, Expire>;

  /// It starts on `Resume`.
  Listener(Runtime& runtime, Address<Message> self, Fd socket, wire::TlsContext tls,
           std::function<void(Accepted)> deliver);

  void on(Resume);
  void on(Expire);

 private:
  struct Handshake {
    std::shared_ptr<std::unique_ptr<wire::TlsStream>> stream;
    std::unique_ptr<Watch> watch;
    Time deadline;
  };

  void accept();
  void advance(std::uint64_t id);
  void admit(std::unique_ptr<wire::TlsStream> stream);

  Runtime& runtime_;
  Address<Message> self_;
  std::shared_ptr<Fd> socket_;
  wire::TlsContext tls_;
  std::function<void(Accepted)> deliver_;
  std::unique_ptr<Watch> watch_;
  std::map<std::uint64_t, Handshake> handshakes_;  ///< Oldest first.
  std::uint64_t last_id_ = 0;
  /// By certificate.
  std::map<std::uint64_t, std::weak_ptr<Quota>> quotas_;
  std::size_t next_tidying_size_ = 0;
  Alarm alarm_;
};

}  // namespace shoal::actors
