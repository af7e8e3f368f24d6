#pragma once

#include <absl/container/inlined_vector.h>

#include <memory>

#include "placement/accounts.hpp"
#include "placement/mask_tree.hpp"
#include "placement/pool.hpp"

namespace shoal::placement {

struct Reservation;

/// The room that a reservation keeps on one node.
struct Hold {
  Reservation* reservation = nullptr;
  std::uint32_t tasks = 0;
  Resources need;  ///< For all of its tasks here.
  /// When the room is sure to be free, if time limits tell. Tasks that end by then may use it.
  std::optional<Time> start;
  bool urgent = false;  ///< Tasks are being stopped to make the room.
  Resources spare;      ///< What any task may take.
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order keeps the hot fields together
struct alignas(cache_line_bytes) Node {
  /// What a placement touches, with up to eight resource types.
  static constexpr std::size_t hot_bytes = 4 * cache_line_bytes;

  std::unique_ptr<Hold> hold;
  /// Those that it has, less the special ones that are used up. Pages that need another have no room here.
  TypeSet types = 0;
  bool draining = false;
  bool counted = false;                                           ///< In the cluster's capacity.
  absl::InlinedVector<SlotId, 42, DenseAllocator<SlotId>> slots;  ///< It fills the third cache line.
  alignas(cache_line_bytes) Resources free;  ///< Negative where adopted slots exceed the capacity.
  Resources capacity;
  std::string name;
  Labels labels;
};

struct alignas(cache_line_bytes / 2) Slot {
  Demand* demand = nullptr;
  const Shape* shape = nullptr;  ///< The demand's, which is seldom in the cache.
  Time start;
  NodeId node{};
  bool stopping = false;

  [[nodiscard]] const Resources& request() const { return shape->request; }
  [[nodiscard]] Time latest_end() const { return shape->timed ? demand->latest_end(start) : Time::max(); }
};

/// The nodes, their slots, and an index of which shapes fit where. It knows nothing of fairness.
class Nodes {
 public:
  explicit Nodes(ShapeTable& shapes) : shapes_(shapes) {}

  NodeId add(std::string name, const Resources& capacity, Labels labels);
  /// It must have no slots and no hold.
  void remove(NodeId id);
  void set_draining(NodeId id, bool draining);
  /// Null ends the hold.
  void set_hold(NodeId id, std::unique_ptr<Hold> hold);
  /// Brings the index up to date with new shapes. The questions about shapes below depend on it.
  void reshape();

  SlotId occupy(NodeId id, Demand& demand, Time now);
  void vacate(SlotId slot);

  /// Marks a slot as preempted. Returns false if it was already.
  bool stop(SlotId slot);
  [[nodiscard]] bool any_stopping() const { return stopping_ > 0; }

  /// True once after `capacity` has changed.
  bool take_resized() { return std::exchange(resized_, false); }

  /// The waiting shapes that fit on some node now. A timed one may still be too long for the gap it fits in.
  [[nodiscard]] ShapeSet open_shapes() const { return waiting_in(&Page::open); }
  /// The waiting shapes that some node could hold if it were idle.
  [[nodiscard]] ShapeSet possible_shapes() const { return waiting_in(&Page::able); }
  [[nodiscard]] bool is_open(const Shape& shape) const { return (open(shape).all() & shape.mask()) != 0; }
  [[nodiscard]] bool is_possible(const Shape& shape) const { return (able(shape).all() & shape.mask()) != 0; }
  [[nodiscard]] bool is_open(const Shape& shape, NodeId id) const {
    return raw(id) < size_ && (open(shape).at(raw(id)) & shape.mask()) != 0;
  }
  [[nodiscard]] bool is_possible(const Shape& shape, NodeId id) const {
    return (able(shape).at(raw(id)) & shape.mask()) != 0;
  }

  /// True if the demand's batch would fit on the nodes if they were idle.
  [[nodiscard]] bool could_hold(const Demand& demand) const;

  /// Each calls `visit(id)` for such nodes, from `from` round to the one before, until it returns true.
  template <class Visit>
  void visit_open(const Shape& shape, NodeId from, Visit visit) const {
    go_round(open(shape), shape.bit, raw(from), visit);
  }
  template <class Visit>
  void visit_possible(const Shape& shape, NodeId from, Visit visit) const {
    go_round(able(shape), shape.bit, raw(from), visit);
  }

  /// What a task that ends by that time may take on the node.
  [[nodiscard]] const Resources& room(NodeId id, Time latest_end) const {
    const Node& node = nodes_[id];
    const bool in_the_way = node.hold && !(node.hold->start && latest_end <= *node.hold->start);
    return in_the_way ? node.hold->spare : node.free;
  }

  [[gnu::always_inline]] const Node& operator[](NodeId id) const { return nodes_[id]; }
  [[nodiscard]] const auto& all() const { return nodes_; }
  /// A draining node counts for as long as it has slots, since they do.
  [[nodiscard]] const Resources& capacity() const { return capacity_; }

  Pool<SlotId, Slot, 256> slots;
  /// The nodes where a hold has begun, or room has come free under one, since this was last cleared.
  std::vector<NodeId> loosened;

 private:
  struct Page {
    MaskTree able;  ///< What each node could hold if it were idle.
    MaskTree open;  ///< What it can take now.
  };

  [[nodiscard]] const MaskTree& open(const Shape& shape) const { return pages_[shape.page].open; }
  [[nodiscard]] const MaskTree& able(const Shape& shape) const { return pages_[shape.page].able; }
  [[nodiscard]] ShapeSet waiting_in(MaskTree Page::* tree) const;

  template <class Visit>
  static void go_round(const MaskTree& tree, unsigned bit, std::uint32_t from, Visit& visit) {
    for (auto at = tree.next(bit, from); at != MaskTree::none; at = tree.next(bit, at + 1)) {
      if (visit(NodeId{at})) return;
    }
    for (auto at = tree.next(bit, 0); at < from; at = tree.next(bit, at + 1)) {
      if (visit(NodeId{at})) return;
    }
  }

  [[nodiscard]] Resources spare_beside_hold(const Node& node) const;
  [[nodiscard]] std::size_t indexed_pages() const { return std::min(pages_.size(), shapes_.pages().size()); }
  void index_capacity(NodeId id, std::size_t page);
  void index_room(NodeId id, const Node& node, std::size_t page);
  void room_changed(NodeId id, Node& node, TypeSet changed = 0);
  void recount(Node& node);

  ShapeTable& shapes_;
  Pool<NodeId, Node, 64> nodes_;
  std::vector<Page> pages_;  ///< One for each of the shape table's.
  std::uint32_t size_ = 0;   ///< Above every id.
  Resources capacity_;
  bool resized_ = false;
  std::uint32_t stopping_ = 0;
};

}  // namespace shoal::placement
