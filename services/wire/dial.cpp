#include "wire/dial.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>

#include "base/error.hpp"
#include "wire/openssl.hpp"
#include "wire/sockets.hpp"

namespace shoal::wire {
namespace {

void await_socket(int socket, Progress wanted, Time deadline) {
  using std::chrono::milliseconds;
  const auto left_ms = [&] {
    const auto left = std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now());
    return static_cast<int>(std::clamp<milliseconds::rep>(left.count(), 0, std::numeric_limits<int>::max()));
  };
  pollfd request{.fd = socket,
                 .events = static_cast<short>(wanted == Progress::wants_read ? POLLIN : POLLOUT)};
  if (checked(TEMP_FAILURE_RETRY(::poll(&request, 1, left_ms())), "cannot wait") == 0) {
    fail(Fault::unreachable, "it does not answer");
  }
}

Fd connect_to_endpoint(const Endpoint& endpoint, Time deadline) {
  auto socket = start_connect(endpoint);
  await_socket(socket.get(), Progress::wants_write, deadline);
  const auto error = connect_error(socket.get());
  if (error == std::errc::connection_refused) fail(Fault::unreachable, "nothing is listening there");
  if (error) fail(Fault::unreachable, "{}", error.message());
  return socket;
}

/// Each endpoint gets its share of the time left, so that a silent one does not use it all.
Fd connect_to_any(const std::vector<Endpoint>& endpoints, Time deadline) {
  for (auto left = std::ssize(endpoints);; --left) {
    const auto now = std::chrono::steady_clock::now();
    try {
      return connect_to_endpoint(*(endpoints.end() - left), now + (deadline - now) / left);
    } catch (const Error&) {
      if (left == 1) throw;
    }
  }
}

TlsContext client_context(const Credentials& credentials) {
  openssl::leave_out_old_names();
  return TlsContext(credentials);
}

}  // namespace

std::unique_ptr<TlsStream> dial(const TlsContext& context, const Address& address, Role expected,
                                Duration timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  try {
    auto stream = context.connect(connect_to_any(resolve(address), deadline), expected);
    for (auto step = stream->handshake(); step != Progress::done; step = stream->handshake()) {
      if (step == Progress::closed) fail(Fault::unreachable, "{}", stream->error());
      await_socket(stream->fd(), step, deadline);
    }
    set_blocking(stream->fd(), true);
    return stream;
  } catch (const Error& error) {
    fail(Fault::unreachable, "cannot reach the {} at {}: {}", to_string(expected), to_string(address),
         error.what());
  }
}

SchedulerDialer::SchedulerDialer(const std::string& access_path)
    : access_(load_access(access_path)), context_(client_context(access_.credentials)) {}

std::unique_ptr<TlsStream> SchedulerDialer::dial(Duration timeout) const {
  return wire::dial(context_, access_.address, Role::scheduler, timeout);
}

}  // namespace shoal::wire
