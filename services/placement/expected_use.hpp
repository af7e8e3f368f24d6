#pragma once

#include "placement/fair_tree.hpp"

namespace shoal::placement {

/// Each queue's use once the slots that are stopping have gone, and their room is taken.
class ExpectedUse {
 public:
  explicit ExpectedUse(const FairTree& tree) {
    for (const auto& queue : tree.queues()) use_.push_back(queue->used);
  }

  const Resources& operator[](const Queue& queue) const { return use_[queue.index]; }

  /// `tasks` may be negative.
  void add(const Demand& demand, Amount tasks) {
    const Resources change = demand.shape->request * tasks;
    for (const Queue* queue = demand.queue; queue != nullptr; queue = queue->above()) {
      use_[queue->index] = use_[queue->index] + change;
    }
  }

  /// How many of the demand's tasks, up to `limit`, fit in a guarantee at or above its queue, and in the
  /// maximums on the way there.
  [[nodiscard]] std::uint32_t owed(const Demand& demand, std::uint32_t limit) const {
    const Resources& request = demand.shape->request;
    std::uint32_t guaranteed = 0;
    for (const Queue* queue = demand.queue; queue->depth > 0; queue = queue->above()) {
      guaranteed = std::max(guaranteed, times_fitting(request, queue->guarantee - (*this)[*queue], limit));
      if (queue->capped) limit = times_fitting(request, queue->max - (*this)[*queue], limit);
    }
    return guaranteed;
  }

  /// How many of the demand's tasks, up to `limit`, fit in every maximum.
  [[nodiscard]] std::uint32_t allowed(const Demand& demand, std::uint32_t limit) const {
    for (const Queue* queue = demand.queue; queue->capped; queue = queue->above()) {
      limit = times_fitting(demand.shape->request, queue->max - (*this)[*queue], limit);
    }
    return limit;
  }

  /// The types that `tasks` of the claimant's lack below the maximums that the victim counts against too.
  [[nodiscard]] TypeSet lacking_beside(const Demand& claimant, std::uint32_t tasks,
                                       const Demand& victim) const {
    const Queue* theirs = victim.queue;
    const Resources size = claimant.shape->request * tasks;
    TypeSet lacking = 0;
    for (const Queue* mine = claimant.queue; mine->capped; mine = mine->above()) {
      while (theirs->depth > mine->depth) theirs = theirs->above();
      if (theirs == mine) lacking |= size.beyond(mine->max - (*this)[*mine]);
    }
    return lacking & claimant.shape->types;
  }

  /// Compares the two branches where they part: the claimant's must stay within its guarantee with `tasks`
  /// more, and the victim's must be beyond its own, all the way down, in one of the types that are wanted.
  [[nodiscard]] bool may_take(const Demand& claimant, std::uint32_t tasks, const Queue& victim,
                              TypeSet wanted) const {
    const Queue* mine = claimant.queue;
    const Queue* theirs = &victim;
    if (mine == theirs) return false;
    for (wanted &= borrowed(*theirs); mine->parent != theirs->parent;) {
      if (mine->depth > theirs->depth) {
        mine = mine->above();
      } else {
        theirs = theirs->above();
        wanted &= borrowed(*theirs);
      }
    }
    return wanted != 0 &&
           times_fitting(claimant.shape->request, mine->guarantee - (*this)[*mine], tasks) == tasks;
  }

  [[nodiscard]] TypeSet borrowed(const Queue& queue) const { return (*this)[queue].beyond(queue.guarantee); }

 private:
  std::vector<Resources> use_;
};

}  // namespace shoal::placement
