#include "executor/children.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>
#include <utility>

#include "base/system.hpp"

namespace shoal::executor {
namespace {

using namespace std::chrono_literals;

constexpr auto grace_period = 5s;

/// SIGTERM, and SIGKILL for those that outstay the grace period.
void end_descendants() {
  const auto deadline = std::chrono::steady_clock::now() + grace_period;
  for (const pid_t pid : live_descendants(::getpid())) ::kill(pid, SIGTERM);
  for (auto pause = 1ms;; pause = std::min(2 * pause, 50ms)) {
    const auto alive = live_descendants(::getpid());
    if (alive.empty()) return;
    if (std::chrono::steady_clock::now() >= deadline) {
      for (const pid_t pid : alive) ::kill(pid, SIGKILL);
    }
    std::this_thread::sleep_for(pause);
  }
}

/// Reaps those that have exited. Returns true if others remain.
bool reap_exited() {
  pid_t reaped = 0;
  while ((reaped = ::waitpid(-1, nullptr, WNOHANG)) > 0) continue;
  return reaped == 0;
}

}  // namespace

Children::Children() { checked(::prctl(PR_SET_CHILD_SUBREAPER, 1), "cannot adopt orphans"); }

pid_t Children::start(const Launch& child) {
  const std::lock_guard lock(starting_);
  any_started_ = true;
  return launch(child);
}

void Children::sweep() {
  if (!any_started_) return;
  while (reap_exited()) end_descendants();
  const std::lock_guard lock(starting_);
  any_started_ = false;
}

void Children::end_for_good() {
  if (std::exchange(ended_, true)) return;
  starting_.lock();
  if (any_started_) return end_descendants();
  // Those of a user's program. They have inherited its blocked SIGTERM.
  for (const pid_t pid : live_descendants(::getpid())) ::kill(pid, SIGKILL);
}

}  // namespace shoal::executor
