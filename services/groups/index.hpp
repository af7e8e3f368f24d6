#pragma once

#include <cstdint>

namespace shoal::groups {

/// A node's place in an `Index`.
template <class Node>
struct Branches {
  Node* left = nullptr;
  Node* right = nullptr;
};

/// Nodes that live elsewhere, in the order of their keys, so that joining allocates nothing. `Place` is their
/// `Branches` member, and `Key` a member function whose results differ. It is a treap: a search tree that
/// stays shallow because each node's parent has the higher hash.
template <class Node, auto Place, auto Key>
class Index {
 public:
  [[nodiscard]] bool empty() const { return root_ == nullptr; }

  void insert(Node& node) {
    Node** slot = &root_;
    while (*slot != nullptr && hash_of(*slot) > hash_of(&node)) slot = toward(node, **slot);
    Node** lower = &(node.*Place).left;
    Node** higher = &(node.*Place).right;
    for (Node* rest = *slot; rest != nullptr;) {
      Node**& side = key_of(*rest) < key_of(node) ? lower : higher;
      *side = rest;
      side = toward(node, *rest);
      rest = *side;
    }
    *lower = *higher = nullptr;
    *slot = &node;
  }

  /// It must be here.
  void remove(Node& node) {
    Node** slot = &root_;
    while (*slot != &node) slot = toward(node, **slot);
    auto [lower, higher] = node.*Place;
    while (lower != nullptr && higher != nullptr) {
      const bool lower_rises = hash_of(lower) > hash_of(higher);
      Node*& rising = lower_rises ? lower : higher;
      *slot = rising;
      slot = lower_rises ? &(rising->*Place).right : &(rising->*Place).left;
      rising = *slot;
    }
    *slot = lower != nullptr ? lower : higher;
  }

  /// The first node whose key is not less, or null.
  [[nodiscard]] Node* first_from(const auto& key) const {
    Node* first = nullptr;
    for (Node* node = root_; node != nullptr;) {
      const bool less = key_of(*node) < key;
      if (!less) first = node;
      node = less ? (node->*Place).right : (node->*Place).left;
    }
    return first;
  }

  [[nodiscard]] Node* front() const {
    return find([](const Node&) { return true; });
  }

  // These two walk all nodes, in order.
  Node* find(const auto& wanted) const { return find_under(root_, wanted); }
  void for_each(const auto& visit) const {
    find([&](Node& node) {
      visit(node);
      return false;
    });
  }

 private:
  static auto key_of(const Node& node) { return (node.*Key)(); }

  static std::uint64_t hash_of(const Node* node) {
    const auto mixed = reinterpret_cast<std::uintptr_t>(node) * 0x9E3779B97F4A7C15;
    return (mixed ^ (mixed >> 32)) * 0xD1342543DE82EF95;
  }

  /// The branch of `parent` on which `node` belongs.
  static Node** toward(const Node& node, Node& parent) {
    return key_of(parent) < key_of(node) ? &(parent.*Place).right : &(parent.*Place).left;
  }

  static Node* find_under(Node* node, const auto& wanted) {
    for (; node != nullptr; node = (node->*Place).right) {
      if (Node* found = find_under((node->*Place).left, wanted)) return found;
      if (wanted(*node)) return node;
    }
    return nullptr;
  }

  Node* root_ = nullptr;
};

}  // namespace shoal::groups
