#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "groups/peer.hpp"
#include "groups/waiter.hpp"

namespace shoal::groups {

class Schedule;

/// A rank's end of its gang, which all its groups share. It has no thread: whoever waits moves everything.
class Engine {
 public:
  struct Parts {
    Rank rank = 0;
    std::shared_ptr<Pool> pool;
    std::vector<Connection> connections;  ///< One for each rank.
    bool crowded = false;
    bool polls_sockets = false;  ///< The socket links rely on events.
  };

  explicit Engine(Parts parts);
  ~Engine();

  [[nodiscard]] Mailroom& room() { return room_; }
  [[nodiscard]] Peer& peer(Rank rank) { return *peers_[rank]; }
  [[nodiscard]] bool ended() const { return ending_ != nullptr; }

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

  // These must be `guarded`.
  void post(Transfer& transfer);
  /// Compares a collective call that has just been entered with what other ranks have sent for it.
  void check_early(std::uint32_t context, Tag call) const;
  /// Advances the schedule whenever something moves, until it has ended.
  void adopt(Schedule& schedule);
  void forget(const Schedule& schedule) { unfinished_.remove(schedule); }
  /// Moves what can move. If nothing can, it lets some time pass.
  void step(bool may_sleep);

  void leave();
  /// Tells the other ranks why, closes the links, and makes every later call throw this.
  void end(const std::exception_ptr& cause) noexcept;

 private:
  bool progress();
  void look_for_disagreement();
  void close(const std::exception_ptr& ending);

  Mailroom room_;
  std::vector<std::unique_ptr<Peer>> peers_;
  Waiter waiter_;
  bool polls_sockets_;
  List<Schedule> unfinished_;
  std::uint64_t transfers_ = 0;
  std::exception_ptr ending_;
};

}  // namespace shoal::groups
