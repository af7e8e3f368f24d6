#pragma once

#include <sys/socket.h>

#include <system_error>
#include <vector>

#include "base/system.hpp"
#include "wire/address.hpp"

/// TCP sockets. Every descriptor made here is non-blocking, closes on exec and has TCP_NODELAY.
namespace shoal::wire {

/// An address as the kernel takes it.
struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

/// At least one endpoint, best first, or an `unreachable` error. Blocks while a name is looked up.
std::vector<Endpoint> resolve(const Address& address);

/// Port 0 takes any free port; `local_address` tells which. Throws an `invalid` error.
Fd listen_on(const Address& address);

/// The next waiting connection, or no descriptor if there is none. Throws if descriptors or memory have run
/// out; the listener then stays readable, so the caller must pause.
Fd accept_from(int listener);

/// Starts to connect. Once the socket is writable, `connect_error` tells the outcome. Throws an
/// `unreachable` error if the attempt fails at once.
Fd start_connect(const Endpoint& endpoint);
std::error_code connect_error(int socket);

Address local_address(int socket);

void set_blocking(int fd, bool blocking);

}  // namespace shoal::wire
