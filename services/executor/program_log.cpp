#include "executor/program_log.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

namespace shoal::executor {
namespace {

/// A failed assertion explains itself just before the signal, so the thread gets a moment to pass that on.
void linger_before_dying(int signal) {
  constexpr int linger_ms = 50;
  ::poll(nullptr, 0, linger_ms);
  ::raise(signal);
}

}  // namespace

ProgramLog::ProgramLog(std::string earlier) : earlier_(std::move(earlier)) {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
  printed_.reset(ends[0]);
  const Fd inlet(ends[1]);
  ::fcntl(printed_.get(), F_SETFL, O_NONBLOCK);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(inlet.get(), stream);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);

  for (const int signal : {SIGABRT, SIGSEGV, SIGFPE, SIGILL}) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_DFL) continue;
    action.sa_handler = linger_before_dying;
    action.sa_flags = static_cast<int>(SA_RESETHAND);
    ::sigaction(signal, &action, nullptr);
  }
  thread_ = std::thread([this] { watch(); });
}

void ProgramLog::begin_task(const TaskLog& log) {
  end_task();
  const std::lock_guard lock(mutex_);
  log_.emplace(log);
  if (!earlier_.empty()) log_->add(std::exchange(earlier_, {}));
}

void ProgramLog::end_task() {
  std::fflush(stdout);
  const std::lock_guard lock(mutex_);
  drain();
  log_.reset();
}

void ProgramLog::watch() {
  for (pollfd readable{printed_.get(), POLLIN};;) {
    ::poll(&readable, 1, -1);
    // The program has closed both streams.
    if (readable.revents == POLLHUP) readable.fd = -1;
    const std::lock_guard lock(mutex_);
    drain();
  }
}

void ProgramLog::drain() {
  std::array<char, 16 * kib> text;
  try {
    for (ssize_t size = 0; (size = ::read(printed_.get(), text.data(), text.size())) > 0;) {
      if (log_) log_->add({text.data(), static_cast<std::size_t>(size)});
    }
  } catch (const Error&) {
    log_.reset();  // The worker is gone, and the watchdog is ending the process.
  }
}

}  // namespace shoal::executor
