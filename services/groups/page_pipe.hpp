#pragma once

#include <optional>
#include <string_view>

#include "base/system.hpp"

namespace shoal::groups {

/// Hands a socket the very pages of a message, which saves the sender's copy. They must not change until the
/// other end has read them. A rank's links share one, since an account's pipes share a quota.
class PagePipe {
 public:
  /// Writes a prefix of `bytes`, as `wire::Stream::write` does, or none if the socket is full. Returns
  /// nothing if the caller must copy them: the pipe is busy with another socket, or the system refuses.
  std::optional<std::size_t> write(int socket, std::string_view bytes);

 private:
  bool open();
  bool fill(std::string_view bytes);

  Fd in_;
  Fd out_;
  bool refused_ = false;
  /// What lies in the pipe is the start of the next `write` to this socket.
  int socket_ = -1;
  std::size_t held_bytes_ = 0;
};

}  // namespace shoal::groups
