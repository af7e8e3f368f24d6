#pragma once

#include "placement/accounts.hpp"

namespace shoal::placement {

/// Loads the user, job and demand that the search after the next is likely to find. It decides nothing.
///
/// They are seldom in the cache, and each is found through the one before, so a search would wait for memory
/// three times or more. Instead each `advance` follows one pointer, between the steps of a placement. No job
/// may be removed while it lives.
class Lookahead {
 public:
  Lookahead() = default;

  /// A queue that is served falls behind its siblings, so the next turn is mostly the runner-up's.
  Lookahead(const Queue& root, const ShapeSet& shapes) {
    const Queue* queue = &root;
    while (!queue->leaf && queue->children.sole() != nullptr)
      queue = static_cast<const Queue*>(queue->children.sole());
    if (queue->leaf) return;
    queue = child_of<Queue>(*queue, shapes, 1);
    while (queue != nullptr && !queue->leaf) queue = child_of<Queue>(*queue, shapes);
    if (queue == nullptr) return;
    at_ = child_of<Account>(*queue, shapes);
    levels_left_ = queue->has_users ? 3 : 2;
    runs_loaded_ = true;
    advance(shapes);
  }

  void advance(const ShapeSet& shapes) {
    if (at_ == nullptr) return;
    const Contender* next = at_->children.sole();
    if (next == nullptr) {
      if (!std::exchange(runs_loaded_, true)) return at_->children.prefetch_runs();
      next = child_of<Contender>(*at_, shapes);
    }
    prefetch(next, Contender::hot_bytes);
    at_ = --levels_left_ > 0 ? static_cast<const Account*>(next) : nullptr;
    runs_loaded_ = false;
  }

 private:
  template <class Child>
  static const Child* child_of(const Account& account, const ShapeSet& shapes, int passed_over = 0) {
    const Contender* found = nullptr;
    account.children.visit(shapes, [&](const Contender& child) {
      if (passed_over-- == 0) found = &child;
      return found != nullptr;
    });
    return static_cast<const Child*>(found);
  }

  const Account* at_ = nullptr;
  int levels_left_ = 0;
  bool runs_loaded_ = false;
};

}  // namespace shoal::placement
