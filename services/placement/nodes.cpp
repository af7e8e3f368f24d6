#include "placement/nodes.hpp"

namespace shoal::placement {
namespace {

constexpr TypeSet special_types = ~TypeSet{1 << cpu_type | 1 << memory_type};

}  // namespace

NodeId Nodes::add(std::string name, const Resources& capacity, Labels labels) {
  const NodeId id = nodes_.add();
  nodes_[id] = {.types = capacity.types(),
                .free = capacity,
                .capacity = capacity,
                .name = std::move(name),
                .labels = std::move(labels)};
  size_ = std::max(size_, raw(id) + 1);
  for (Page& page : pages_) {
    page.able.grow(size_);
    page.open.grow(size_);
  }
  set_draining(id, false);
  return id;
}

void Nodes::remove(NodeId id) {
  set_draining(id, true);
  std::erase(loosened, id);
  nodes_.remove(id);
}

void Nodes::set_draining(NodeId id, bool draining) {
  nodes_[id].draining = draining;
  recount(nodes_[id]);
  // Pages whose shapes have all gone are dropped first, so that none is left with an outdated entry.
  pages_.resize(indexed_pages());
  for (std::size_t page = 0; page < pages_.size(); ++page) index_capacity(id, page);
}

void Nodes::recount(Node& node) {
  const bool counts = !node.draining || !node.slots.empty();
  if (std::exchange(node.counted, counts) == counts) return;
  capacity_ = counts ? capacity_ + node.capacity : capacity_ - node.capacity;
  resized_ = true;
}

void Nodes::set_hold(NodeId id, std::unique_ptr<Hold> hold) {
  Node& node = nodes_[id];
  node.hold = std::move(hold);
  if (node.hold) loosened.push_back(id);
  room_changed(id, node);
}

void Nodes::reshape() {
  const auto shape_pages = shapes_.pages();
  pages_.resize(shape_pages.size());
  for (std::size_t page = 0; page < pages_.size(); ++page) {
    if (!shape_pages[page].stale) continue;
    shape_pages[page].sort();
    pages_[page].able.grow(size_);
    pages_[page].open.grow(size_);
    nodes_.each([&](NodeId id, const Node&) { index_capacity(id, page); });
  }
}

SlotId Nodes::occupy(NodeId id, Demand& demand, Time now) {
  const SlotId slot = slots.add();
  new (&slots[slot]) Slot{.demand = &demand, .shape = demand.shape, .start = now, .node = id};
  Node& node = nodes_[id];
  node.slots.push_back(slot);
  node.free.subtract(demand.shape->request, demand.shape->types);
  room_changed(id, node, demand.shape->types);
  return slot;
}

void Nodes::vacate(SlotId slot_id) {
  const Slot& slot = slots[slot_id];
  const NodeId id = slot.node;
  Node& node = nodes_[id];
  node.free.add(slot.request(), slot.shape->types);
  *std::ranges::find(node.slots, slot_id) = node.slots.back();
  node.slots.pop_back();
  if (slot.stopping) --stopping_;
  if (node.hold) loosened.push_back(id);
  room_changed(id, node, slot.shape->types);
  slots.remove(slot_id);
}

bool Nodes::stop(SlotId slot) {
  if (std::exchange(slots[slot].stopping, true)) return false;
  ++stopping_;
  return true;
}

bool Nodes::could_hold(const Demand& demand) const {
  std::uint32_t missing = demand.batch();
  visit_possible(*demand.shape, NodeId{}, [&](NodeId id) {
    missing -= times_fitting(demand.shape->request, nodes_[id].capacity, missing);
    return missing == 0;
  });
  return missing == 0;
}

ShapeSet Nodes::waiting_in(MaskTree Page::* tree) const {
  return shapes_.waiting([&](std::size_t page) { return (pages_[page].*tree).all(); });
}

Resources Nodes::spare_beside_hold(const Node& node) const {
  const Hold& hold = *node.hold;
  if (hold.start) {
    Resources left_then = node.capacity - hold.need;
    for (const SlotId slot : node.slots) {
      if (slots[slot].latest_end() > *hold.start) left_then = left_then - slots[slot].request();
    }
    return min(node.free, left_then);
  }
  return node.free - (hold.urgent ? hold.need : rarest_first(hold.need, node.free));
}

inline void Nodes::index_room(NodeId id, const Node& node, std::size_t page) {
  const ShapePage& shapes = shapes_.pages()[page];
  ShapeMask fitting = shapes.fitting(node.free);
  if (node.hold) fitting &= shapes.fitting(node.hold->spare) | (node.hold->start ? shapes.timed : 0);
  // What fits in the free room fits in the capacity, so that index is read only for its other reasons.
  if (node.draining || shapes.any_labelled()) fitting &= pages_[page].able.at(raw(id));
  pages_[page].open.set(raw(id), fitting);
}

void Nodes::index_capacity(NodeId id, std::size_t page) {
  const Node& node = nodes_[id];
  const ShapePage& shapes = shapes_.pages()[page];
  pages_[page].able.set(raw(id),
                        node.draining ? 0 : shapes.fitting(node.capacity) & shapes.matching(node.labels));
  index_room(id, node, page);
}

void Nodes::room_changed(NodeId id, Node& node, TypeSet changed) {
  TypeSet types = node.types;
  for (TypeSet rest = changed & special_types; rest != 0; rest &= rest - 1) {
    const int type = std::countr_zero(rest);
    node.types = (node.types & ~(1U << type)) | static_cast<TypeSet>(node.free[type] > 0) << type;
  }
  types |= node.types;
  if (node.draining) recount(node);
  if (node.hold) node.hold->spare = spare_beside_hold(node);
  std::size_t page = 0;
  for (const ShapePage& shapes : shapes_.pages().first(indexed_pages())) {
    if ((shapes.needs & ~types) == 0) index_room(id, node, page);
    ++page;
  }
}

}  // namespace shoal::placement
