#include "executor/master_port.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/error.hpp"

namespace shoal::executor {
namespace {

// Linux picks ports for outgoing connections from 32768 up, and Kubernetes takes those from 30000.
constexpr std::uint16_t first_master_port = 20'000;
constexpr std::uint16_t master_ports = 10'000;
constexpr std::string_view port_search = "cannot find a free MASTER_PORT";

template <class SocketAddress>
bool binds(const Fd& socket, const SocketAddress& address) {
  return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

bool is_free_port(std::uint16_t port) {
  const Fd v4(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), port_search));
  if (!binds(v4, sockaddr_in{.sin_family = AF_INET, .sin_port = htons(port)})) return false;
  const Fd v6(::socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int only_v6 = 1;
  return !v6 || ::setsockopt(v6.get(), IPPROTO_IPV6, IPV6_V6ONLY, &only_v6, sizeof only_v6) != 0 ||
         binds(v6, sockaddr_in6{.sin6_family = AF_INET6, .sin6_port = htons(port)}) || errno != EADDRINUSE;
}

/// Holding the port itself would keep the command from it. An abstract name has a port's scope, the network
/// namespace, and goes with its process.
Fd claim_name_of(std::uint16_t port) {
  Fd claim(checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), port_search));
  sockaddr_un name{.sun_family = AF_UNIX};
  fmt::format_to(&name.sun_path[1], "shoal-master-port-{}", port);
  return binds(claim, name) ? std::move(claim) : Fd();
}

}  // namespace

MasterPort claim_master_port() {
  const auto start = random_u64() % master_ports;
  for (std::uint16_t i = 0; i < master_ports; ++i) {
    const auto port = static_cast<std::uint16_t>(first_master_port + (start + i) % master_ports);
    if (Fd claim = claim_name_of(port); claim && is_free_port(port)) return {port, std::move(claim)};
  }
  fail(Fault::failed, "{}: all from {} to {} are in use", port_search, first_master_port,
       first_master_port + master_ports - 1);
}

}  // namespace shoal::executor
