#include "cli/interrupts.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "base/system.hpp"
#include "base/time.hpp"

namespace shoal::cli {
namespace {

/// `timeout` and some supervisors signal the process and then its group, which is one request.
constexpr auto repeat_window = std::chrono::milliseconds(100);

// A signal handler can reach nothing but globals.
std::atomic<int> interrupt_event{-1};
std::atomic<int> null_device{-1};
std::atomic<Time> first_interrupt{};

void on_interrupt(int /*signal*/) {
  const auto now = std::chrono::steady_clock::now();
  if (interrupt_event < 0 || (interrupted() && now - first_interrupt.load() > repeat_window)) {
    ::_exit(static_cast<int>(Fault::failed));
  }
  if (interrupted()) return;
  const int saved_errno = errno;
  first_interrupt = now;
  ::dup2(null_device, STDOUT_FILENO);
  ::eventfd_write(interrupt_event, 1);
  errno = saved_errno;
}

}  // namespace

void hear_interrupts() {
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  sigset_t blocked;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  sigset_t heard;
  sigemptyset(&heard);
  sigfillset(&action.sa_mask);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (sigismember(&blocked, number) != 1) continue;
    sigaddset(&heard, number);
    ::sigaction(number, &action, nullptr);
  }
  ::pthread_sigmask(SIG_UNBLOCK, &heard, nullptr);
}

int defer_first_interrupt() {
  null_device = checked(::open("/dev/null", O_WRONLY | O_CLOEXEC), "cannot open /dev/null");
  interrupt_event = checked(::eventfd(0, EFD_CLOEXEC), "cannot catch signals");
  return interrupt_event;
}

bool interrupted() { return first_interrupt.load() != Time{}; }

}  // namespace shoal::cli
