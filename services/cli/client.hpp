#pragma once

#include <optional>

#include "base/time.hpp"
#include "cli/options.hpp"
#include "wire/channel.hpp"
#include "wire/dial.hpp"

namespace shoal::cli {

/// The scheduler may have restarted.
class LinkBroken : public Error {
 public:
  using Error::Error;
};

/// A command's link to the scheduler. A `failure` that arrives is thrown as its `Error`.
class Client {
 public:
  using Fill = blocks::Frame::Fill;

  explicit Client(const AccessOption& access) : Client(wire::SchedulerDialer(access.path())) {}
  explicit Client(wire::SchedulerDialer dialer);
  /// To the embedded scheduler.
  explicit Client(Fd socket);

  /// Null for the embedded scheduler.
  [[nodiscard]] const wire::Access* access() const { return dialer_ ? &dialer_->access() : nullptr; }
  /// Says so, and dials until the scheduler is back. Throws `broken` after some minutes, or on an interrupt.
  void reconnect(const LinkBroken& broken);

  /// `extra_bytes` is as for `Frame::encode`.
  void send(Fill request, std::size_t extra_bytes = 0);
  blocks::Frame receive();

  /// Returns true once a frame is arriving, and false at the deadline or when `other_fd` is readable.
  [[nodiscard]] bool await_frame(std::optional<Time> deadline, int other_fd = -1) const;

  /// For a request that the scheduler answers at once.
  blocks::Frame ask(msg::Message::Which answer, Fill request);
  /// For one whose answer may take any time.
  blocks::Frame ask_and_wait(msg::Message::Which answer, Fill request, std::size_t extra_bytes = 0);
  /// The same for one that does no harm if it is repeated, as it is after a restart of the scheduler.
  blocks::Frame ask_through_restarts(msg::Message::Which answer, Fill request);

 private:
  blocks::Frame receive_answer(msg::Message::Which answer);

  blocks::Arenas arenas_;
  std::optional<wire::SchedulerDialer> dialer_;
  std::optional<wire::Channel> channel_;
};

}  // namespace shoal::cli
