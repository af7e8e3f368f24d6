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

Waiter::Waiter(const std::vector<Link*>& neighbors, std::vector<Link*> distant, std::atomic<bool>& asleep,
               Crowding crowding)
    : distant_(std::move(distant)),
      events_(distant_.size() + 1),
      asleep_(asleep),
      crowded_(crowding != Crowding::none),
      skipped_polls_(crowding == Crowding::heavy ? polls_without_clock - 1 : 0) {
  constexpr std::string_view what = "cannot watch the worker's other ranks";
  if (neighbors.size() > 1) neighbors_.reset(checked(::epoll_create1(EPOLL_CLOEXEC), what));
  for (auto* link : neighbors) {
    epoll_event wanted{EPOLLIN, {.ptr = link}};
    const int socket = link->wanted_events().fd;
    if (socket >= 0) checked(::epoll_ctl(neighbors_.get(), EPOLL_CTL_ADD, socket, &wanted), what);
  }
  events_.back() = {neighbors_.get(), POLLIN, 0};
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
  for (std::size_t i = 0; i < distant_.size(); ++i) events_[i] = distant_[i]->wanted_events();
  if (::poll(events_.data(), events_.size(), static_cast<int>(timeout.count())) <= 0) return;
  for (std::size_t i = 0; i < distant_.size(); ++i) {
    if (events_[i].revents != 0) distant_[i]->on_events();
  }
  if (events_.back().revents != 0) check_neighbors();
}

void Waiter::check_neighbors() {
  std::array<epoll_event, 64> events;
  const int count = ::epoll_wait(neighbors_.get(), events.data(), events.size(), 0);
  for (int i = 0; i < count; ++i) static_cast<Link*>(events[i].data.ptr)->on_events();
}

}  // namespace shoal::groups
