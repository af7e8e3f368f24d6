#include "executor/watchdog.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <array>

#include "base/log.hpp"
#include "base/signals.hpp"
#include "base/timespec.hpp"
#include "executor/executor.hpp"

namespace shoal::executor {

Watchdog::Watchdog(int socket, Reporter& reporter, Children& children)
    : socket_(socket),
      reporter_(reporter),
      children_(children),
      signals_(catch_stop_signals()),
      timer_(checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "cannot make a timer")),
      thread_([this] { watch(); }) {}

void Watchdog::time_lease(Duration overrun_time) {
  const itimerspec once{.it_value = to_timespec(overrun_time)};
  ::timerfd_settime(timer_.get(), 0, &once, nullptr);
}

void Watchdog::wait_for_exit() const {
  ::shutdown(socket_, SHUT_RD);
  for (;;) ::pause();
}

void Watchdog::watch() {
  std::array<pollfd, 3> watched{{{timer_.get(), POLLIN}, {signals_.get(), POLLIN}, {socket_, POLLRDHUP}}};
  const auto& [timer, signalled, hung_up] = watched;
  try {
    while (signalled.revents == 0 && hung_up.revents == 0) {
      ::poll(watched.data(), watched.size(), -1);
      std::uint64_t expiries = 0;
      if (timer.revents != 0 && ::read(timer.fd, &expiries, sizeof expiries) > 0) reporter_.give_back();
    }
    reporter_.fall_silent();
    children_.end_for_good();
    reporter_.report_noted_failure();
  } catch (const Error& error) {
    log::warning("the worker is gone: {}", error.what());
  }
  children_.end_for_good();
  ::_exit(signalled.revents == 0 ? 0 : stopped_status);
}

}  // namespace shoal::executor
