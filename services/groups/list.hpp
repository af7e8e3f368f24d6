#pragma once

namespace shoal::groups {

/// A queue of nodes that have a `next` pointer and live elsewhere, so that joining it allocates nothing.
template <class Node>
class List {
 public:
  [[nodiscard]] bool empty() const { return first_ == nullptr; }
  [[nodiscard]] Node* front() const { return first_; }

  void push(Node& node) {
    node.next = nullptr;
    (empty() ? first_ : last_->next) = &node;
    last_ = &node;
  }

  void pop() { first_ = first_->next; }

  /// The first node that is wanted, or null.
  Node* find(auto wanted) const {
    Node* node = first_;
    while (node != nullptr && !wanted(*node)) node = node->next;
    return node;
  }

  /// As `find`, and removes it.
  Node* take(auto wanted) {
    for (Node *before = nullptr, *node = first_; node != nullptr; before = node, node = node->next) {
      if (!wanted(*node)) continue;
      (before == nullptr ? first_ : before->next) = node->next;
      if (node == last_) last_ = before;
      return node;
    }
    return nullptr;
  }

  void remove(const Node& node) {
    take([&](const Node& other) { return &other == &node; });
  }

 private:
  Node* first_ = nullptr;
  Node* last_ = nullptr;
};

}  // namespace shoal::groups
