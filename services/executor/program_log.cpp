#include "executor/program_log.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <iostream>
#include <utility>

#include "base/transcript.hpp"

namespace shoal::executor {
namespace {

/// A failed assertion explains itself just before the signal, so the thread gets a moment to pass that on.
void linger_before_dying(int signal) {
  constexpr int linger_ms = 50;
  ::poll(nullptr, 0, linger_ms);
  ::raise(signal);
}

}  // namespace

// An outlet that it shared with the worker would let a program make the worker's reading block.
ProgramLog::ProgramLog(Fd inlet)
    : printed_(checked(::open(path_of(inlet.get()).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC),
                       "cannot read what the program prints")),
      earlier_(take_waiting_text(printed_.get())) {
  ::fcntl(inlet.get(), F_SETFL, 0);
  std::cerr.clear();  // It may have found the pipe full.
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
  try {
    for (std::string text; !(text = take_waiting_text(printed_.get())).empty();) {
      if (log_) log_->add(text);
    }
  } catch (const Error&) {
    log_.reset();  // The worker is gone, and the watchdog is ending the process.
  }
}

}  // namespace shoal::executor
