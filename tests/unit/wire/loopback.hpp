#pragma once

#include <doctest/doctest.h>
#include <poll.h>

#include "wire/sockets.hpp"

namespace shoal::wire {

inline void await_event(int fd, short event) {
  pollfd request{.fd = fd, .events = event};
  REQUIRE(::poll(&request, 1, 30'000) == 1);
}

/// A listener on a free port.
struct Loopback {
  [[nodiscard]] Fd accept() const {
    await_event(listener.get(), POLLIN);
    return accept_from(listener.get());
  }

  [[nodiscard]] Fd connect() const {
    auto socket = start_connect(resolve(address).front());
    await_event(socket.get(), POLLOUT);
    return socket;
  }

  Fd listener = listen_on({"127.0.0.1", 0});
  Address address = local_address(listener.get());
};

}  // namespace shoal::wire
