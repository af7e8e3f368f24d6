#include "base/signals.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

namespace shoal {

Fd catch_stop_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  // So that a file size limit shows as an error.
  std::signal(SIGXFSZ, SIG_IGN);
  // If the parent ignored this, children's statuses would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction hangup{};
  ::sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Fd(checked(::signalfd(-1, &signals, SFD_CLOEXEC), "cannot catch signals"));
}

int take_signal(int signals) {
  signalfd_siginfo info{};
  checked(TEMP_FAILURE_RETRY(::read(signals, &info, sizeof info)), "cannot read a signal");
  return static_cast<int>(info.ssi_signo);
}

}  // namespace shoal
