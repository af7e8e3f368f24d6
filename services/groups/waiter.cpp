#include "groups/waiter.hpp"

#include <sched.h>

namespace shoal::groups {
namespace {

using namespace std::chrono_literals;

/// Waking a sleeper costs about 20 µs, which after this long no longer matters.
constexpr Duration awake_time = 2ms;
/// Even with cores to spare, the awaited rank may be queued on this one.
constexpr Duration spin_time = 20us;
constexpr std::uint64_t polls_without_clock = 16;
constexpr std::uint64_t yields_when_crowded = 16;

void relax_core() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

Waiter::Waiter(std::vector<Link*> links, std::atomic<bool>& asleep, bool crowded)
    : links_(std::move(links)), events_(links_.size()), asleep_(asleep), crowded_(crowded) {}

bool Waiter::pause() {
  if (++idle_polls_ < polls_without_clock) {
    crowded_ ? void(::sched_yield()) : relax_core();
    return true;
  }
  const auto now = std::chrono::steady_clock::now();
  if (idle_polls_ == polls_without_clock) idle_since_ = stalled_at_ = now;
  if (!crowded_ && now - idle_since_ < spin_time) return true;
  if (now - checked_at_ > 1ms) {
    checked_at_ = now;
    check_sockets();
  }
  if (crowded_ ? idle_polls_ > yields_when_crowded : now - idle_since_ > awake_time) return false;
  ::sched_yield();
  return true;
}

bool Waiter::stalled() {
  const auto now = std::chrono::steady_clock::now();
  if (idle_polls_ < polls_without_clock || now - stalled_at_ < stall_time) return false;
  stalled_at_ = now;
  return true;
}

void Waiter::check_sockets(std::chrono::milliseconds timeout) {
  for (std::size_t i = 0; i < links_.size(); ++i) events_[i] = links_[i]->wanted_events();
  if (::poll(events_.data(), events_.size(), static_cast<int>(timeout.count())) <= 0) return;
  for (std::size_t i = 0; i < links_.size(); ++i) {
    if (events_[i].revents != 0) links_[i]->on_events();
  }
}

}  // namespace shoal::groups
