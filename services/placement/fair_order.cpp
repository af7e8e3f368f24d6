// The tree's order: charging a path, ranking it, and finding whose turn it is.
#include <bit>
#include <limits>

#include "placement/fair_tree.hpp"

namespace shoal::placement {
namespace {

/// Shares that differ by less than this are the same but for rounding.
constexpr double share_tolerance = 1e-9;

/// The bits of a float that is not negative sort as its value does, and leave the top bit free.
Rank pack_rank(bool second_band, double measure, std::uint32_t turn) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(measure));
  return Rank{second_band} << 63 | Rank{bits} << 32 | turn;
}

/// The search below a priority, where the order is that of the rankings alone.
template <class Passes>
Demand* first_below(const Account& account, int levels, ShapeMask shapes, const Passes& passes) {
  Demand* found = nullptr;
  account.children.visit(shapes, [&](const Ranking::Entry& entry) {
    if (levels > 1) {
      found = first_below(*static_cast<const Account*>(entry.contender), levels - 1, shapes, passes);
    } else if (auto* demand = static_cast<Demand*>(entry.contender); passes(*demand)) {
      found = demand;
    }
    return found != nullptr;
  });
  return found;
}

int levels_below_priority(const Queue& leaf) { return leaf.config.policy == QueuePolicy::fair ? 3 : 2; }

}  // namespace

/// Queues under their guarantee come first, the furthest under it foremost. The rest divide what is spare by
/// weight.
inline Rank FairTree::rank_of(const Queue& queue, TypeSet types) const {
  const double share = scale_.dominant(queue.used, types);
  const double spare = share - queue.guaranteed_share;
  const bool satisfied = spare > -share_tolerance;
  const double part = satisfied ? std::max(0.0, spare) : share;
  return pack_rank(satisfied, part / (satisfied ? queue.weight : queue.guaranteed_share), queue.turn);
}

void FairTree::relist(Account& account) {
  const ShapeMask shapes = account.held ? 0 : account.children.shapes();
  Rank rank = account.rank;
  if (account.order == Account::Order::share) {
    rank = pack_rank(false, scale_.dominant(account.used), account.turn);
  } else if (account.order == Account::Order::guarantee) {
    rank = rank_of(static_cast<Queue&>(account), common_types_);
  }
  account.parent->children.update(account, rank, shapes);
}

void FairTree::relist_upwards(Account& account) {
  for (Account* level = &account; level->parent != nullptr; level = level->parent) relist(*level);
}

void FairTree::rescale(const Resources& capacity) {
  scale_ = ShareScale(capacity);
  for (const auto& queue : queues_) {
    queue->guarantee = fraction_of(capacity, queue->guaranteed_share);
    queue->max = fraction_of(capacity, queue->max_share);
  }
  jobs.each([&](JobHandle, Job& job) {
    if (job.used != Resources{}) relist_upwards(job);
  });
}

void FairTree::reshape() {
  if (const TypeSet common = shapes_.common_types(); std::exchange(common_types_, common) == common) return;
  for (const auto& queue : queues().subspan(1)) relist(*queue);
}

void FairTree::charge(Demand& demand) {
  const Resources request = demand.shape->request;
  ++demand.running;
  ++demand.queue->running_slots;
  ++turn_;
  if (demand.queue->limits_users) demand.job->member->used = demand.job->member->used + request;
  for (Account* level = demand.job; level != nullptr; level = level->parent) {
    level->used = level->used + request;
    level->turn = turn_;
  }
  relist_upwards(*demand.job);
}

void FairTree::refund(Demand& demand) {
  const Resources request = demand.shape->request;
  --demand.running;
  --demand.queue->running_slots;
  if (demand.queue->limits_users) demand.job->member->used = demand.job->member->used - request;
  for (Account* level = demand.job; level != nullptr; level = level->parent)
    level->used = level->used - request;
  relist_upwards(*demand.job);
  if (demand.removed) free_if_done(demand);
}

Demand* FairTree::first_in(const Queue& queue, ShapeMask shapes, Filter filter) const {
  if (queue.capped) shapes &= shapes_.fitting(queue.max - queue.used);
  if (queue.leaf) return first_in_leaf(queue, shapes, filter);

  // Each child puts one demand forward, and is measured only by the types which that demand needs. So a queue
  // that holds every GPU still gets its share of the cores for tasks that need no GPU.
  Demand* best = nullptr;
  Rank best_rank = std::numeric_limits<Rank>::max();
  queue.children.visit(shapes, [&](const Ranking::Entry& entry) {
    if (entry.rank >= best_rank) return true;
    const auto& child = *static_cast<const Queue*>(entry.contender);
    Demand* const demand = first_in(child, shapes, filter);
    if (demand == nullptr) return false;
    const TypeSet types = demand->shape->types;
    const Rank rank = types == common_types_ ? entry.rank : rank_of(child, types);
    if (rank < best_rank) {
      best = demand;
      best_rank = rank;
    }
    return rank == entry.rank;
  });
  return best;
}

Demand* FairTree::first_in_leaf(const Queue& leaf, ShapeMask shapes, Filter filter) const {
  const int levels = 1 + levels_below_priority(leaf);
  const auto allowed = [&](const Demand& demand) {
    return (!leaf.capped || capping(demand) == nullptr) && filter(demand);
  };
  if (leaf.limits_users) {
    const auto within_limit = [&](const Demand& demand) {
      return !over_user_limit(demand) && allowed(demand);
    };
    if (Demand* const demand = first_below(leaf, levels, shapes, within_limit)) return demand;
  }
  return first_below(leaf, levels, shapes, allowed);
}

Demand* FairTree::first_above(const Job& job, ShapeMask shapes, Filter filter) const {
  const auto allowed = [&](const Demand& demand) { return capping(demand) == nullptr && filter(demand); };
  for (const auto& [rank, tier] : job.queue->tiers) {
    if (&tier == job.parent || &tier == job.parent->parent) break;
    if (Demand* const demand = first_below(tier, levels_below_priority(*job.queue), shapes, allowed))
      return demand;
  }
  return nullptr;
}

const Queue* FairTree::capping(const Demand& demand) {
  const std::uint32_t tasks = demand.batch();
  for (const Queue* queue = demand.queue; queue->capped; queue = queue->above()) {
    if (times_fitting(demand.shape->request, queue->max - queue->used, tasks) < tasks) return queue;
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
