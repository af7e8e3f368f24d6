#include "groups/waiter.hpp"

#include <sched.h>
#include <sys/epoll.h>

namespace shoal::groups {
namespace {

using namespace std::chrono_literals;

/// Waking a sleeper costs about 20 µs, which after this long no longer matters.
constexpr Duration awake_time = 2ms;
/// Even with cores to spare, the awaited rank may be queued on this one.
constexpr Duration spin_time = 20us;
constexpr std::string_view cannot_watch = "cannot watch the other ranks";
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

Waiter::Waiter(Rank ranks, std::atomic<bool>& asleep, Crowding crowding)
    : sockets_(checked(::epoll_create1(EPOLL_CLOEXEC), cannot_watch)),
      asleep_(asleep),
      crowded_(crowding != Crowding::none),
      skipped_polls_(crowding == Crowding::heavy ? polls_without_clock - 1 : 0) {
  stirred_.reserve(ranks);
}

void Waiter::watch(Link& link, bool distant) {
  const auto rank = static_cast<Rank>(watched_.size());
  watched_.push_back({&link});
  if (link.socket() < 0) return;
  // A distant link is polled until it is drained and full, so it needs to hear only of changes.
  epoll_event wanted{distant ? EPOLLIN | EPOLLOUT | EPOLLET : EPOLLIN, {.u32 = rank}};
  checked(::epoll_ctl(sockets_.get(), EPOLL_CTL_ADD, link.socket(), &wanted), cannot_watch);
  if (distant) stir(rank);
}

bool Waiter::pause() {
  if (++idle_polls_ < polls_without_clock) {
    crowded_ ? void(::sched_yield()) : relax_core();
    return true;
  }
  const auto now = std::chrono::steady_clock::now();
  if (idle_polls_ == polls_without_clock) idle_since_ = stalled_at_ = now;
  if (!timed_since_) timed_since_ = now;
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
  std::array<epoll_event, 64> events;
  const int count =
      ::epoll_wait(sockets_.get(), events.data(), events.size(), static_cast<int>(timeout.count()));
  for (int i = 0; i < count; ++i) {
    watched_[events[i].data.u32].link->on_events();
    stir(events[i].data.u32);
  }
}

void Waiter::stir(Rank rank) {
  if (!std::exchange(watched_[rank].stirred, true)) stirred_.push_back(rank);
}

}  // namespace shoal::groups
