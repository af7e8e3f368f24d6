#include "base/descriptor_passing.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace shoal {
namespace {

/// What `sendmsg` and `recvmsg` take.
struct Envelope {
  Envelope(std::span<const std::byte> bytes, std::size_t descriptors)
      : part{const_cast<std::byte*>(bytes.data()), bytes.size()},
        control(CMSG_SPACE(descriptors * sizeof(int))) {}
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  iovec part;
  std::vector<char> control;
  msghdr header{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

bool send_with_descriptors(int socket, std::span<const std::byte> bytes, std::span<const int> descriptors,
                           int flags) {
  Envelope envelope(bytes, descriptors.size());
  const cmsghdr rights{
      .cmsg_len = CMSG_LEN(descriptors.size_bytes()), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(envelope.control.data(), &rights, sizeof rights);
  std::memcpy(envelope.control.data() + CMSG_LEN(0), descriptors.data(), descriptors.size_bytes());
  return TEMP_FAILURE_RETRY(::sendmsg(socket, &envelope.header, flags | MSG_NOSIGNAL)) >= 0;
}

ReceivedDescriptors receive_with_descriptors(int socket, std::span<std::byte> bytes, std::size_t expected) {
  Envelope envelope(bytes, expected);
  const auto count = TEMP_FAILURE_RETRY(::recvmsg(socket, &envelope.header, MSG_WAITALL | MSG_CMSG_CLOEXEC));
  if (count <= 0) return {};
  ReceivedDescriptors received{count == std::ssize(bytes), (envelope.header.msg_flags & MSG_CTRUNC) != 0};
  const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return received;
  for (auto at = CMSG_LEN(0); at < rights->cmsg_len; at += sizeof(int)) {
    int fd = -1;
    std::memcpy(&fd, &envelope.control[at], sizeof fd);
    received.descriptors.emplace_back(fd);
  }
  return received;
}

}  // namespace shoal
