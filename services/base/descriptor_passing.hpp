#pragma once

#include <span>
#include <vector>

#include "base/system.hpp"

/// Messages that carry descriptors over a Unix socket.
namespace shoal {

/// Returns false, with `errno` set, if it fails. `flags` are those of `sendmsg`.
bool send_with_descriptors(int socket, std::span<const std::byte> bytes, std::span<const int> descriptors,
                           int flags = 0);

struct ReceivedDescriptors {
  bool has_message = false;  ///< Otherwise the other end is gone, or has sent another size.
  bool lost_some = false;    ///< It brought more than were expected, or than this process may open.
  std::vector<Fd> descriptors;
};

/// Waits for a message that fills `bytes`.
ReceivedDescriptors receive_with_descriptors(int socket, std::span<std::byte> bytes, std::size_t expected);

}  // namespace shoal
