#include "cluster/port.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "wire/sockets.hpp"

namespace shoal::test {
namespace {

Fd tcp_socket() {
  return Fd(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot make a socket"));
}

sockaddr_in loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

}  // namespace

Port::Port() : holder_(tcp_socket()) {
  // Bound but not listening, it shares the port with a listener that also sets SO_REUSEADDR.
  constexpr int on = 1;
  checked(::setsockopt(holder_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "cannot share a port");
  const auto any = loopback(0);
  checked(::bind(holder_.get(), reinterpret_cast<const sockaddr*>(&any), sizeof any), "cannot find a port");
  number_ = wire::local_address(holder_.get()).port;
}

Fd Port::connect() const {
  Fd socket = tcp_socket();
  constexpr timeval patience{.tv_sec = 60};
  checked(::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience),
          "cannot set a limit");
  const auto daemon = loopback(number_);
  checked(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&daemon), sizeof daemon),
          "cannot connect");
  return socket;
}

std::string Port::exchange(std::string_view request) const {
  const Fd socket = connect();
  checked(::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL), "cannot send");
  std::string answer;
  for (std::array<char, 4096> buffer{};;) {
    const auto count = ::read(socket.get(), buffer.data(), buffer.size());
    if (count == 0 || (count < 0 && errno == ECONNRESET)) return answer;
    answer.append(buffer.data(), checked(count, "the daemon does not hang up"));
  }
}

}  // namespace shoal::test
