#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "base/system.hpp"
#include "base/time.hpp"
#include "groups/link.hpp"

namespace shoal::groups {

/// How far a machine's ranks outnumber its cores.
enum class Crowding : std::uint8_t {
  none,
  some,   ///< Spinning only delays the awaited rank.
  heavy,  ///< So does yielding, since a turn of all the waiting ranks costs more than a wake-up.
};

/// Decides how a rank spends the time in which nothing moves: it spins, then yields its core, and then
/// sleeps.
class Waiter {
 public:
  Waiter(Rank ranks, std::atomic<bool>& asleep, Crowding crowding);

  /// For each rank in turn, before any wait.
  void watch(Link& link, bool distant);

  void reset() {
    idle_polls_ = skipped_polls_;
    stop_clock();
  }

  /// Ends a wait. Only one that was long enough for `pause` to read the clock is timed.
  void stop_clock() {
    if (timed_since_) [[unlikely]]
      waited_ += Time::clock::now() - *std::exchange(timed_since_, std::nullopt);
  }
  [[nodiscard]] Duration waited() const { return waited_; }

  /// Lets a moment pass. Returns false once it is time to sleep.
  bool pause();

  /// Sleeps until a link has news, or for `stall_time`, unless `progress` finds something at the last moment.
  void sleep(auto progress) {
    asleep_.store(true, std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (!progress()) check_sockets(stall_time);
    asleep_.store(false, std::memory_order_relaxed);
  }

  /// True once for each `stall_time` in which nothing has moved.
  bool stalled();

  /// Passes the sockets' events on to their links, which are then stirred.
  void check_sockets(std::chrono::milliseconds timeout = {});

  /// Calls `poll(rank)` for each stirred link, which it stays until that returns false. Returns if any moved.
  bool poll_stirred(auto poll) {
    std::erase_if(stirred_, [&](Rank rank) { return !(watched_[rank].stirred = poll(rank)); });
    return !stirred_.empty();
  }

 private:
  static constexpr std::chrono::milliseconds stall_time{50};

  struct Watched {
    Link* link;
    bool stirred = false;
  };

  void stir(Rank rank);

  Fd sockets_;  ///< An epoll set, so that silent links cost nothing.
  std::vector<Watched> watched_;
  std::vector<Rank> stirred_;
  std::atomic<bool>& asleep_;
  bool crowded_;
  std::uint64_t skipped_polls_;
  std::uint64_t idle_polls_ = skipped_polls_;
  Time idle_since_;
  Time stalled_at_;
  Time checked_at_;
  std::optional<Time> timed_since_;
  Duration waited_{};
};

}  // namespace shoal::groups
