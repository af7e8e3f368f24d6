#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "loopback.hpp"
#include "support/errors.hpp"

namespace shoal::wire {
namespace {

TEST_CASE_FIXTURE(Loopback, "both ends of a connection are non-blocking, private and without delay") {
  CHECK_FALSE(accept_from(listener.get()));
  const auto dialled = connect();
  const auto accepted = accept();
  CHECK_FALSE(connect_error(dialled.get()));
  CHECK(local_address(accepted.get()) == address);
  for (const int fd : {dialled.get(), accepted.get()}) {
    int no_delay = 0;
    socklen_t size = sizeof no_delay;
    ::getsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &no_delay, &size);
    CHECK(no_delay != 0);
    CHECK((::fcntl(fd, F_GETFL) & O_NONBLOCK) != 0);
    CHECK((::fcntl(fd, F_GETFD) & FD_CLOEXEC) != 0);
  }
}

TEST_CASE_FIXTURE(Loopback, "a port in use is refused, and is free again as soon as its listener is gone") {
  CHECK(test::error_of([&] { listen_on(address); }) ==
        "cannot listen on " + to_string(address) + ": Address already in use");
  const auto dialled = connect();
  accept().reset();
  listener.reset();
  CHECK(listen_on(address));
}

}  // namespace
}  // namespace shoal::wire
