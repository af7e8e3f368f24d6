#include "wire/sockets.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal::wire {
namespace {

const sockaddr* as_sockaddr(const Endpoint& endpoint) {
  return reinterpret_cast<const sockaddr*>(&endpoint.storage);
}

void enable_option(int socket, int level, int option) {
  const int on = 1;
  checked(::setsockopt(socket, level, option, &on, sizeof on), "cannot set up a socket");
}

Fd open_tcp_socket(const Endpoint& endpoint, std::string_view what, Fault fault) {
  Fd socket(checked(::socket(endpoint.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), what,
                    fault));
  // Accepted connections inherit these from their listener.
  enable_option(socket.get(), IPPROTO_TCP, TCP_NODELAY);
  // Clients exchange no heartbeats, so only the kernel can tell that a machine is gone.
  constexpr int probe_seconds = 10;
  enable_option(socket.get(), SOL_SOCKET, SO_KEEPALIVE);
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_KEEPIDLE, &probe_seconds, sizeof probe_seconds);
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_KEEPINTVL, &probe_seconds, sizeof probe_seconds);
  return socket;
}

std::vector<Endpoint> look_up(const Address& address, Fault fault) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int status =
      ::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &first);
  if (status != 0) fail(fault, "cannot find the host {}: {}", quote(address.host), ::gai_strerror(status));
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner(first, ::freeaddrinfo);

  std::vector<Endpoint> endpoints;
  for (const auto* found = first; found != nullptr; found = found->ai_next) {
    auto& endpoint = endpoints.emplace_back(Endpoint{.size = found->ai_addrlen});
    std::memcpy(&endpoint.storage, found->ai_addr, found->ai_addrlen);
  }
  return endpoints;
}

}  // namespace

std::vector<Endpoint> resolve(const Address& address) { return look_up(address, Fault::unreachable); }

Fd listen_on(const Address& address) {
  const auto what = "cannot listen on " + to_string(address);
  const auto endpoint = look_up(address, Fault::invalid).front();
  auto listener = open_tcp_socket(endpoint, what, Fault::invalid);
  enable_option(listener.get(), SOL_SOCKET, SO_REUSEADDR);
  checked(::bind(listener.get(), as_sockaddr(endpoint), endpoint.size), what, Fault::invalid);
  checked(::listen(listener.get(), SOMAXCONN), what, Fault::invalid);
  return listener;
}

Fd accept_from(int listener) {
  Fd connection(::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  // Any other error is that of one connection, which is gone.
  if (!connection && (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)) {
    throw_system_error("cannot accept a connection");
  }
  return connection;
}

Fd start_connect(const Endpoint& endpoint) {
  constexpr std::string_view what = "cannot connect";
  auto socket = open_tcp_socket(endpoint, what, Fault::unreachable);
  if (::connect(socket.get(), as_sockaddr(endpoint), endpoint.size) < 0 && errno != EINPROGRESS) {
    throw_system_error(what, Fault::unreachable);
  }
  return socket;
}

std::error_code connect_error(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  checked(::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size), "cannot query a socket");
  return {error, std::generic_category()};
}

Address local_address(int socket) {
  Endpoint endpoint;
  checked(::getsockname(socket, reinterpret_cast<sockaddr*>(&endpoint.storage), &endpoint.size),
          "cannot query a socket");
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  const int status = ::getnameinfo(as_sockaddr(endpoint), endpoint.size, host.data(), host.size(),
                                   port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  if (status != 0) fail(Fault::failed, "cannot query a socket: {}", ::gai_strerror(status));
  return {host.data(), static_cast<std::uint16_t>(std::stoi(port.data()))};
}

void set_blocking(int fd, bool blocking) {
  int non_blocking = blocking ? 0 : 1;
  checked(::ioctl(fd, FIONBIO, &non_blocking), "cannot set up a socket");
}

}  // namespace shoal::wire
