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

  /// Removes the first node and returns it, or null.
  Node* pop() {
    Node* node = first_;
    if (node != nullptr) first_ = node->next;
    return node;
  }

 private:
  Node* first_ = nullptr;
  Node* last_ = nullptr;
};

}  // namespace shoal::groups
