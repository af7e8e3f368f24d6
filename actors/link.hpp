#pragma once

#include "actors/quota.hpp"
#include "actors/runtime.hpp"
#include "wire/framing.hpp"

namespace shoal::actors {

using blocks::Frame;

/// Frames to and from another actor, wherever it is. Only actors on the loop may use or drop one.
class Link {
 public:
  virtual ~Link() = default;

  /// Frames that are sent together leave in one write. Does nothing once the link has closed.
  virtual void send(const Frame& frame) = 0;
  /// Sends what it can at once, and closes. The owner is told nothing.
  virtual void close() = 0;

  [[nodiscard]] virtual std::size_t backlog_bytes() const = 0;
  /// Calls `action` on the loop once everything so far has been written, unless the link closes first.
  virtual void when_drained(std::function<void()> action) = 0;
};
using LinkPtr = std::shared_ptr<Link>;

// What a link's owner is told. Some may still come after it has closed the link.
struct Received {
  LinkPtr link;
  Frame frame;
};
struct Closed {
  LinkPtr link;
  std::string reason;
};

struct LinkOwner {
  template <class Message>
  LinkOwner(const Address<Message>& actor) : on_received(actor), on_closed(actor) {}

  std::function<void(Received)> on_received;
  std::function<void(Closed)> on_closed;
};

struct LinkSettings {
  std::size_t limit_bytes = wire::max_frame_bytes;
  wire::FrameReader::Placer placer;
  std::shared_ptr<Quota> quota;
  /// The peer is a client, and the link closes if it asks or leaves unread more than the quota allows.
  bool metered = false;
};

LinkPtr make_socket_link(Runtime& runtime, std::unique_ptr<wire::Stream> stream, LinkOwner owner,
                         LinkSettings settings = {});

/// The two ends of a link inside one process, which passes frames as references and never closes.
std::pair<LinkPtr, LinkPtr> make_direct_link(LinkOwner first, LinkOwner second);

}  // namespace shoal::actors
