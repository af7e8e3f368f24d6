#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "groups/activity.hpp"
#include "groups/peer.hpp"
#include "groups/schedule.hpp"
#include "groups/waiter.hpp"

namespace shoal::groups {

/// A rank's end of its gang, which all its groups share. It has no thread: whoever waits moves everything.
class Engine {
 public:
  struct Parts {
    Rank rank = 0;
    std::shared_ptr<Pool> pool;
    std::vector<Connection> connections;  ///< One for each rank.
    Crowding crowding = Crowding::none;
  };

  explicit Engine(Parts parts);
  ~Engine();

  [[nodiscard]] Mailroom& room() { return room_; }
  [[nodiscard]] Peer& peer(Rank rank) { return *peers_[rank]; }
  [[nodiscard]] bool ended() const { return ending_ != nullptr; }
  [[nodiscard]] Activity activity() const;

  /// Runs what may use the links, and ends the gang if that throws.
  void guarded(auto action) {
    if (ending_) std::rethrow_exception(ending_);
    try {
      action();
    } catch (...) {
      end(std::current_exception());
      throw;
    }
  }

  /// Ends the gang, and throws this error or the one that had ended it before.
  [[noreturn]] void fail_gang(const std::string& message);

  // These must be `guarded`.
  void post(Transfer& transfer);
  /// Compares a collective call that has just been entered with what other ranks have sent for it.
  void check_early(std::uint32_t context, Tag call) const;
  /// Advances the schedule whenever one of its transfers changes, until it has ended.
  void adopt(Schedule& schedule);
  /// For an adopted schedule that has gone as far as it can.
  void put_aside(Schedule& schedule);
  /// Moves what can move. If nothing can, it lets a moment pass.
  void step();
  /// The same for a rank that does nothing else until this call has ended, or until it has left. It may
  /// sleep.
  void step_blocked(const Schedule* call);

  void leave();
  /// Tells the other ranks why, closes the links, and makes every later call throw this.
  void end(const std::exception_ptr& cause) noexcept;

 private:
  bool progress();
  bool poll_ringing();
  void close(const std::exception_ptr& ending);

  // In engine_stalls.cpp.
  void look_for_faults(const Schedule* blocking);
  void look_for_disagreement();
  void look_for_deadlock(const Schedule& blocking);
  void count_frames(std::span<WaitGraph::Tally> tallies) const;

  Mailroom room_;
  std::vector<std::unique_ptr<Peer>> peers_;
  std::vector<Peer*> always_polled_;
  /// Those that are polled only once they have rung the doorbell, and until they have nothing more.
  std::vector<Peer*> neighbors_;
  Doorbell doorbell_;
  std::vector<std::uint64_t> rung_;
  Waiter waiter_;
  bool awaits_events_;  ///< Distant links are polled only once they are stirred.
  Index<Schedule, &Schedule::branches, &Schedule::seniority> unfinished_;
  List<Alarm> woken_;
  std::uint64_t adoptions_ = 0;
  std::uint64_t stalls_ = 0;  ///< Since the last adoption.
  std::uint64_t transfers_ = 0;
  std::exception_ptr ending_;
};

}  // namespace shoal::groups
