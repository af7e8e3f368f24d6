#pragma once

#include <chrono>
#include <cstdint>
#include <map>

#include "base/ids.hpp"

namespace shoal::scheduler {

/// Notices a worker on which everything fails. Such a worker is always free, so it would get most tasks.
class Health {
 public:
  static constexpr std::uint32_t telling_failures = 5;
  /// Its tasks may only have been unlucky, so it gets another chance.
  static constexpr auto time_aside = std::chrono::minutes(10);

  /// Takes the end of a user's task. Returns true if the worker has failed many times in a row, while tasks
  /// on the others have mostly succeeded.
  bool blames(WorkerId worker, bool succeeded) {
    if (succeeded) {
      ++all_.successes;
      forget(worker);
      return false;
    }
    Streak& streak = streaks_.try_emplace(worker, Streak{all_}).first->second;
    ++all_.failures;
    ++streak.failures;
    const auto successes = all_.successes - streak.before.successes;
    const auto others_failures = all_.failures - streak.before.failures - streak.failures;
    if (streak.failures < telling_failures || successes <= others_failures) return false;
    forget(worker);
    return true;
  }

  void forget(WorkerId worker) { streaks_.erase(worker); }

 private:
  struct Totals {
    std::uint64_t successes = 0;
    std::uint64_t failures = 0;
  };
  struct Streak {
    Totals before;
    std::uint64_t failures = 0;
  };

  Totals all_;
  std::map<WorkerId, Streak> streaks_;
};

}  // namespace shoal::scheduler
