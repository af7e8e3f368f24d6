// The tree's order: charging a path, ranking it, and finding whose turn it is.
#include <bit>
#include <limits>

#include "placement/fair_tree.hpp"

namespace shoal::placement {
namespace {

/// Shares that differ by less than this are the same but for rounding.
constexpr double share_tolerance = 1e-9;

/// What is left of a rank beside the 32 bits of a band and a measure.
constexpr int turn_bits = rank_bits - 32;

/// The bits of a float that is not negative sort as its value does, and leave the top bit free.
Rank pack_rank(bool second_band, double measure, std::uint32_t turn) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(measure));
  return (Rank{second_band} << 31 | bits) << turn_bits | turn;
}

/// The search below a leaf queue, where the order is that of the rankings alone. `levels` are left to go.
template <int levels, class Passes>
Demand* first_below(const Account& account, const ShapeSet& shapes, const Passes& passes) {
  Demand* found = nullptr;
  account.children.visit(shapes, [&](Contender& child) {
    if constexpr (levels > 1) {
      found = first_below<levels - 1>(static_cast<const Account&>(child), shapes, passes);
    } else if (auto& demand = static_cast<Demand&>(child); passes(demand)) {
      found = &demand;
    }
    return found != nullptr;
  });
  return found;
}

template <class Passes>
Demand* first_in_tier(const Account& tier, const ShapeSet& shapes, const Passes& passes) {
  const bool has_users = static_cast<const Queue*>(tier.parent)->has_users;
  return has_users ? first_below<3>(tier, shapes, passes) : first_below<2>(tier, shapes, passes);
}

template <class Passes>
Demand* first_by_priority(const Queue& leaf, const ShapeSet& shapes, const Passes& passes) {
  return leaf.has_users ? first_below<4>(leaf, shapes, passes) : first_below<3>(leaf, shapes, passes);
}

/// An ordinary earmark makes up for size alone, so it serves any equal task.
bool serves(const Earmark& earmark, const Demand& demand) {
  return earmark.demand == &demand ||
         (!earmark.urgent && !demand.shape->gang && earmark.demand->shape == demand.shape);
}

Resources spare_beside_earmarks(const Queue& queue) {
  const Resources room = queue.max - queue.used;
  if (queue.earmarks.empty()) return room;
  Resources need;
  for (const Earmark& earmark : queue.earmarks) need = need + earmark.demand->shape->request * earmark.tasks;
  return room - (queue.earmarks[0].urgent ? need : rarest_first(need, room));
}

void use_earmarks(const Demand& demand) {
  for (Queue* queue = demand.queue; queue->capped; queue = queue->above()) {
    const auto own = std::ranges::find_if(queue->earmarks, [&](auto& mark) { return serves(mark, demand); });
    if (own != queue->earmarks.end() && --own->tasks == 0) queue->earmarks.erase(own);
  }
}

}  // namespace

/// Queues under their guarantee come first, the furthest under it foremost. The rest divide what is spare by
/// weight.
inline Rank FairTree::rank_of(const Queue& queue, TypeSet types) const {
  const double share = scale_.dominant(queue.used, types & deciding_types_);
  const double spare = share - queue.guaranteed_share;
  const bool satisfied = spare > -share_tolerance;
  const double part = satisfied ? std::max(0.0, spare) : share;
  return pack_rank(satisfied, part / (satisfied ? queue.weight : queue.guaranteed_share), queue.turn);
}

inline Rank FairTree::rank_by_share(const Account& account) const {
  return pack_rank(false, scale_.dominant(account.used, deciding_types_), account.turn);
}

Rank FairTree::rank_of(const Account& account) const {
  if (account.order == Account::Order::fixed) return account.rank;
  if (account.order == Account::Order::share) return rank_by_share(account);
  return rank_of(static_cast<const Queue&>(account), common_types_);
}

void FairTree::rerank(Account& account) { account.parent->children.rerank(account, rank_of(account)); }

inline void FairTree::rerank(Queue& queue) {
  queue.parent->children.rerank(queue, rank_of(queue, common_types_));
}

/// Calls `change` for the job, and for its user where users are a level.
template <class Change>
void FairTree::change_within_queue(const Demand& demand, Change change) {
  Account& job = *demand.job;
  change(job);
  if (!demand.queue->has_users) return;
  Account& user = *job.parent;
  change(user);
  user.children.rerank(job, rank_by_share(job));
  user.parent->children.rerank(user, rank_by_share(user));
}

void FairTree::relist_upwards(Job& job) {
  for (Account* level = &job; level->parent != nullptr; level = level->parent) {
    const ShapeMask shapes = level->held ? 0 : level->children.shapes();
    if (shapes == level->shapes) return;
    level->parent->children.update(*level, rank_of(*level), shapes);
  }
}

void FairTree::rescale(const Resources& capacity) {
  scale_ = ShareScale(capacity);
  for (const auto& queue : queues_) {
    queue->guarantee = fraction_of(capacity, queue->guaranteed_share);
    queue->max = fraction_of(capacity, queue->max_share);
  }
  deciding_types_ = shapes_.deciding_types(scale_);
  rerank_all();
}

void FairTree::rerank_all() {
  jobs.each([&](JobHandle, Job& job) {
    rerank(job);
    rerank(*job.parent);
  });
  for (const auto& queue : queues().subspan(1)) rerank(*queue);
}

std::uint32_t FairTree::next_turn() {
  if (++turn_ >> turn_bits != 0) restart_turns();
  return turn_;
}

/// A count that wrapped round would put those who have waited longest last.
void FairTree::restart_turns() {
  turn_ = 1;
  for (const auto& queue : queues_) queue->turn = 0;
  jobs.each([](JobHandle, Job& job) { job.turn = job.parent->turn = 0; });
  rerank_all();
}

void FairTree::reshape() {
  // The set only grows here, so shapes that come and go cannot cause many passes over the jobs.
  const TypeSet deciding = deciding_types_ | shapes_.deciding_types(scale_);
  if (std::exchange(deciding_types_, deciding) != deciding) rerank_all();
  if (const TypeSet common = shapes_.common_types(); std::exchange(common_types_, common) == common) return;
  for (const auto& queue : queues().subspan(1)) rerank(*queue);
}

void FairTree::charge(Demand& demand) {
  const Resources& request = demand.shape->request;
  const TypeSet types = demand.shape->types;
  if (!demand.job->started && types != 0) start(*demand.job);
  ++demand.running;
  ++demand.queue->running_slots;
  demand.queue->losses.started_since |= demand.shape->among_pages();
  const std::uint32_t turn = next_turn();
  if (demand.shape->gang) ++demand.job->member->gang_slots;
  use_earmarks(demand);
  if (demand.queue->limits_users) demand.job->member->used.add(request, types);
  const auto add = [&](Account& account) {
    account.used.add(request, types);
    account.turn = turn;
  };
  change_within_queue(demand, add);
  Queue* queue = demand.queue;
  for (; queue->parent != nullptr; queue = queue->above()) {
    add(*queue);
    rerank(*queue);
  }
  add(*queue);
}

void FairTree::refund(Demand& demand) {
  const Resources& request = demand.shape->request;
  const TypeSet types = demand.shape->types;
  --demand.running;
  --demand.queue->running_slots;
  if (demand.shape->gang) --demand.job->member->gang_slots;
  if (demand.queue->limits_users) demand.job->member->used.subtract(request, types);
  change_within_queue(demand, [&](Account& account) { account.used.subtract(request, types); });
  Queue* queue = demand.queue;
  for (; queue->parent != nullptr; queue = queue->above()) {
    queue->used.subtract(request, types);
    // With no branch, since it is as likely as not that the queue is listed already.
    refunded_[refunded_count_] = queue;
    refunded_count_ += static_cast<std::size_t>(!std::exchange(queue->refunded, true));
  }
  queue->used.subtract(request, types);
  if (demand.removed) free_if_done(demand);
}

void FairTree::finish_refunds() {
  for (Queue* queue : std::span(refunded_).first(std::exchange(refunded_count_, 0))) {
    queue->refunded = false;
    rerank(*queue);
  }
}

ShapeSet FairTree::below_maximum(const Queue& queue) const {
  const ShapeSet shapes = shapes_.fitting(queue.max - queue.used);
  if (shapes.empty() || queue.earmarks.empty()) return shapes;
  ShapeSet allowed = shapes_.fitting(spare_beside_earmarks(queue));
  for (const Earmark& mark : queue.earmarks)
    allowed.add(mark.demand->shape->page, mark.demand->shape->mask());
  return shapes & allowed;
}

Demand* FairTree::first_in(const Queue& queue, const ShapeSet& shapes, Filter filter,
                           Maximums maximums) const {
  const auto first_among = [&](const ShapeSet& allowed) {
    return queue.leaf ? first_in_leaf(queue, allowed, filter, maximums)
                      : first_of_children(queue, allowed, filter, maximums);
  };
  return queue.capped && maximums == Maximums::obeyed ? first_among(shapes & below_maximum(queue))
                                                      : first_among(shapes);
}

Demand* FairTree::first_of_children(const Queue& queue, const ShapeSet& shapes, Filter filter,
                                    Maximums maximums) const {
  // Each child puts one demand forward, and is measured only by the types which that demand needs. So a queue
  // that holds every GPU still gets its share of the cores for tasks that need no GPU.
  Demand* best = nullptr;
  Rank best_rank = std::numeric_limits<Rank>::max();
  queue.children.visit(shapes, [&](const Contender& contender) {
    const auto& child = static_cast<const Queue&>(contender);
    if (child.rank >= best_rank) return true;
    Demand* const demand = first_in(child, shapes, filter, maximums);
    if (demand == nullptr) return false;
    const TypeSet types = demand->shape->types;
    const Rank rank = (types & deciding_types_ & ~common_types_) == 0 ? child.rank : rank_of(child, types);
    if (rank < best_rank) {
      best = demand;
      best_rank = rank;
    }
    return rank == child.rank;
  });
  return best;
}

Demand* FairTree::first_in_leaf(const Queue& leaf, const ShapeSet& shapes, Filter filter,
                                Maximums maximums) const {
  const auto allowed = [&](const Demand& demand) {
    return (!leaf.capped || maximums == Maximums::ignored || capping(demand) == nullptr) && filter(demand);
  };
  if (leaf.limits_users) {
    const auto within_limit = [&](const Demand& demand) {
      return !over_user_limit(demand) && allowed(demand);
    };
    if (Demand* const demand = first_by_priority(leaf, shapes, within_limit)) return demand;
  }
  return first_by_priority(leaf, shapes, allowed);
}

Demand* FairTree::first_above(const Job& job, const ShapeSet& shapes, Filter filter) const {
  for (const auto& [rank, tier] : job.queue->tiers) {
    if (&tier == job.parent || &tier == job.parent->parent) break;
    if (Demand* const demand = first_in_tier(tier, shapes, filter)) return demand;
  }
  return nullptr;
}

const Queue* FairTree::capping(const Demand& demand) {
  const std::uint32_t tasks = demand.batch();
  for (const Queue* queue = demand.queue; queue->capped; queue = queue->above()) {
    const bool own = std::ranges::any_of(queue->earmarks, [&](auto& mark) { return serves(mark, demand); });
    const Resources room = own ? queue->max - queue->used : spare_beside_earmarks(*queue);
    if (times_fitting(demand.shape->request, room, tasks) < tasks) return queue;
  }
  return nullptr;
}

bool FairTree::over_user_limit(const Demand& demand) const {
  const Queue& leaf = *demand.queue;
  if (!leaf.limits_users) return false;
  const double size = std::max(leaf.guaranteed_share, scale_.dominant(leaf.used + demand.shape->request));
  const double limit = size * std::max(*leaf.config.user_min_share, 1.0 / std::max(leaf.waiting_users, 1U));
  return scale_.dominant(demand.job->member->used) > limit - share_tolerance;
}

Resources FairTree::headroom(const Queue& queue) const {
  Resources room = queue.max - queue.used;
  for (const Queue* above = queue.above(); above != nullptr; above = above->above()) {
    room = min(room, above->max - above->used);
  }
  return max(room, {});
}

}  // namespace shoal::placement
