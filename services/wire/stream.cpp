#include "wire/stream.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <system_error>

namespace shoal::wire {
namespace {

constexpr std::string_view closed_by_peer = "the peer closed the connection";

std::string describe_socket_error(int error) {
  if (error == EPIPE || error == ECONNRESET) return std::string(closed_by_peer);
  return std::generic_category().message(error);
}

}  // namespace

Transfer Stream::receive(std::span<char> into) {
  const auto count = TEMP_FAILURE_RETRY(::recv(fd(), into.data(), into.size(), 0));
  if (count > 0) return {Progress::done, static_cast<std::size_t>(count)};
  if (count == 0) return close_with(std::string(closed_by_peer));
  return errno == EAGAIN ? Transfer{Progress::wants_read} : close_with(describe_socket_error(errno));
}

Transfer Stream::send(std::span<const std::string_view> pieces) {
  std::array<iovec, IOV_MAX> vectors;
  msghdr message{.msg_iov = vectors.data()};
  for (const auto piece : pieces) {
    if (!piece.empty()) vectors[message.msg_iovlen++] = {const_cast<char*>(piece.data()), piece.size()};
    if (message.msg_iovlen == vectors.size()) break;
  }
  const auto count = TEMP_FAILURE_RETRY(::sendmsg(fd(), &message, MSG_NOSIGNAL));
  if (count >= 0) return {Progress::done, static_cast<std::size_t>(count)};
  return errno == EAGAIN ? Transfer{Progress::wants_write} : close_with(describe_socket_error(errno));
}

Transfer Stream::close_with(std::string reason) {
  if (error_.empty()) error_ = std::move(reason);
  return {Progress::closed};
}

}  // namespace shoal::wire
