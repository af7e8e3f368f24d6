#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <utility>
#include <vector>

#include "placement/requests.hpp"

namespace shoal::simulator {

struct RunningTask {
  Duration end{};
  Duration length{};
  placement::SlotId slot{};
  placement::DemandId demand{};
};

/// The running tasks, by when they end. It is a radix heap: with a clock that never goes back, a task is only
/// ever copied along vectors, where a binary heap would miss the cache at every level.
class Agenda {
 public:
  /// It ends no earlier than the last time given to `take_ending`.
  void add(const RunningTask& task) {
    const unsigned index = bucket_for(task.end);
    earliest_[index] = (filled_ >> index & 1) == 0 ? task.end : std::min(earliest_[index], task.end);
    buckets_[index].push_back(task);
    filled_ |= std::uint64_t{1} << index;
  }

  [[nodiscard]] std::optional<Duration> next_end() const {
    if (filled_ == 0) return {};
    return earliest_[std::countr_zero(filled_)];
  }

  /// Replaces `ending` with the tasks that end now. None may end sooner.
  [[gnu::flatten]] void take_ending(Duration now, std::vector<RunningTask>& ending) {
    ending.clear();
    if (next_end() != now) return;
    const int index = std::countr_zero(filled_);
    filled_ &= filled_ - 1;
    last_ = now;
    for (const RunningTask& task : buckets_[index]) {
      if (task.end == now) {
        ending.push_back(task);
      } else {
        add(task);
      }
    }
    buckets_[index].clear();
  }

  /// Removes and returns the tasks that `is_chosen`, at the cost of looking at all.
  template <class Predicate>
  std::vector<RunningTask> take_if(Predicate is_chosen) {
    std::vector<RunningTask> chosen;
    filled_ = 0;
    for (auto& bucket : buckets_) {
      for (const RunningTask& task : std::exchange(bucket, {})) {
        if (is_chosen(task)) {
          chosen.push_back(task);
        } else {
          add(task);
        }
      }
    }
    return chosen;
  }

 private:
  /// The highest bit in which the time differs from `last_`.
  [[nodiscard]] unsigned bucket_for(Duration end) const {
    return std::bit_width(static_cast<std::uint64_t>(end.count() ^ last_.count()));
  }

  std::array<std::vector<RunningTask>, 64> buckets_;
  std::array<Duration, 64> earliest_{};
  std::uint64_t filled_ = 0;
  Duration last_{};
};

}  // namespace shoal::simulator
