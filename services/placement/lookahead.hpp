#pragma once

#include "placement/accounts.hpp"

namespace shoal::placement {

/// Loads the users, jobs and demands that the next few searches are likely to find. It decides nothing.
///
/// They are seldom in the cache, and each is found through the one before, so a search would wait for memory
/// four times or more. Instead each `advance` follows one pointer on each path. No job may be removed
/// while it lives.
class Lookahead {
 public:
  /// A branch that is served falls behind its siblings, so there is time until its next turn.
  void follow_branch_of(const Queue& served, const ShapeSet& shapes) {
    const Queue* queue = nullptr;
    for (const Queue* below = &served; below->parent != nullptr; below = below->above()) {
      if (below->parent->children.sole() == nullptr) queue = below;
    }
    while (queue != nullptr && !queue->leaf) queue = first_child<Queue>(*queue, shapes);
    const Account* const tier = queue == nullptr ? nullptr : first_child<Account>(*queue, shapes);
    if (tier == nullptr) return;
    tier->children.prefetch_first(shapes);
    paths_[begun_++ % paths_.size()] = {
        .at = tier, .levels_left = queue->has_users ? 3 : 2, .runs_loaded = true};
  }

  void advance(const ShapeSet& shapes) {
    for (Path& path : paths_) {
      if (path.at != nullptr) advance(path, shapes);
    }
  }

 private:
  struct Path {
    const Account* at = nullptr;
    int levels_left = 0;
    bool runs_loaded = false;
  };

  static void advance(Path& path, const ShapeSet& shapes) {
    const Contender* next = path.at->children.sole();
    if (next == nullptr) {
      if (!std::exchange(path.runs_loaded, true)) return path.at->children.prefetch_runs();
      next = first_child<Contender>(*path.at, shapes);
    }
    prefetch(next, Contender::hot_bytes);
    path.at = --path.levels_left > 0 ? static_cast<const Account*>(next) : nullptr;
    path.runs_loaded = false;
  }

  template <class Child>
  static const Child* first_child(const Account& account, const ShapeSet& shapes) {
    const Contender* found = nullptr;
    account.children.visit(shapes, [&](const Contender& child) {
      found = &child;
      return true;
    });
    return static_cast<const Child*>(found);
  }

  std::array<Path, 4> paths_;
  std::size_t begun_ = 0;
};

}  // namespace shoal::placement
