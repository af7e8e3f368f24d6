#include "placement/placer.hpp"

#include "placement/lending.hpp"
#include "placement/lookahead.hpp"

namespace shoal::placement {

void Placer::fill(Decisions& out) {
  ++fills_;
  if (!ledger_.tree.free_demands().empty()) place_free_demands(out);
  // A task that would only be preempted again gets the room that nobody else can use.
  bool any_put_off = false;
  fill_with(out, [&](const Demand& demand) {
    const bool put_off = demand.was_preempted && would_encroach(demand);
    any_put_off |= put_off;
    return !put_off && fits(demand);
  });
  if (any_put_off) fill_with(out, [this](const Demand& demand) { return fits(demand); });
}

void Placer::fill_with(Decisions& out, FairTree::Filter may_start) {
  Lookahead lookahead;
  for (const Queue* served = nullptr;;) {
    const ShapeSet open = ledger_.nodes.open_shapes();
    if (open.empty()) return;
    if (served != nullptr) lookahead.follow_branch_of(*served, open);
    Demand* const demand = ledger_.tree.first(open, may_start);
    if (demand == nullptr) return;
    served = demand->queue;
    if (demand->shape->gang) {
      start_gang(*demand, {}, out);
    } else {
      const NodeId node = choose_node(*demand);
      prefetch(&ledger_.nodes[node], Node::hot_bytes);
      lookahead.advance(open);
      ledger_.grant(*demand, {node, 1}, out);
    }
  }
}

void Placer::place_free_demands(Decisions& out) {
  // From the back, because a demand leaves the list when it has nothing more waiting.
  for (std::size_t index = ledger_.tree.free_demands().size(); index-- > 0;) {
    Demand& demand = *ledger_.tree.free_demands()[index];
    if (!ledger_.nodes.is_open(*demand.shape)) continue;
    while (demand.waiting > 0) ledger_.grant(demand, {choose_node(demand), 1}, out);
  }
}

bool Placer::start_gang(Demand& demand, std::span<const NodeId> held, Decisions& out) {
  if (!find_portions(demand, held)) return false;
  for (const Portion portion : portions_) ledger_.grant(demand, portion, out);
  cursor_ = NodeId{raw(portions_.back().node) + 1};
  return true;
}

bool Placer::fits(const Demand& demand) {
  const Shape& shape = *demand.shape;
  if (!ledger_.nodes.is_open(shape)) return false;
  if (!shape.gang && !shape.timed) return true;

  Refusal& refusal = refusals_[shape.bit];
  if (refusal.fill == fills_ && refusal.shape == &shape && demand.batch() >= refusal.tasks &&
      demand.time_limit >= refusal.time_limit) {
    return false;
  }
  if (find_portions(demand, {})) return true;
  refusal = {fills_, &shape, demand.batch(), demand.time_limit};
  return false;
}

bool Placer::find_portions(const Demand& demand, std::span<const NodeId> held) {
  const Nodes& nodes = ledger_.nodes;
  const Resources& request = demand.shape->request;
  std::uint32_t missing = demand.batch();
  const Resources idle = nodes.capacity() - ledger_.tree.root().used;
  if (missing > 1 && times_fitting(request, idle, missing) < missing) return false;

  portions_.clear();
  const auto take = [&](NodeId node, const Resources& room) {
    if (const std::uint32_t tasks = times_fitting(request, room, missing)) {
      portions_.push_back({node, tasks});
      missing -= tasks;
    }
    return missing == 0;
  };
  for (const NodeId node : held) {
    if (take(node, nodes[node].free)) return true;
  }
  const Reservation* const own = held.empty() ? nullptr : nodes[held[0]].hold->reservation;
  nodes.visit_open(*demand.shape, cursor_, [&](NodeId node) {
    if (nodes[node].hold && nodes[node].hold->reservation == own) return false;
    return take(node, nodes.room(node, demand.latest_end(ledger_.now)));
  });
  return missing == 0;
}

NodeId Placer::choose_node(Demand& demand) {
  // A long list is not searched to its end for every task.
  constexpr std::size_t most_preferences_tried = 8;
  const Nodes& nodes = ledger_.nodes;
  const Shape& shape = *demand.shape;
  const auto in_time = [&](NodeId node) {
    return !shape.timed ||
           times_fitting(shape.request, nodes.room(node, demand.latest_end(ledger_.now)), 1) > 0;
  };

  if (demand.preferred) {
    auto& [preferred, next] = *demand.preferred;
    for (std::size_t tried = 0; tried < std::min(preferred.size(), most_preferences_tried); ++tried) {
      const NodeId node = preferred[next++ % preferred.size()];
      if (nodes.is_open(shape, node) && in_time(node)) return node;
    }
  }
  NodeId chosen{};
  nodes.visit_open(shape, cursor_, [&](NodeId node) { return in_time(chosen = node); });
  cursor_ = NodeId{raw(chosen) + 1};
  return chosen;
}

}  // namespace shoal::placement
