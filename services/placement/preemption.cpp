#include "placement/preemption.hpp"

#include <set>
#include <unordered_map>
#include <unordered_set>

namespace shoal::placement {
namespace {

/// Each queue's use once the slots that are stopping have gone, and their room is taken.
class ExpectedUse {
 public:
  explicit ExpectedUse(const FairTree& tree) {
    for (const auto& queue : tree.queues()) use_.push_back(queue->used);
  }

  const Resources& operator[](const Queue& queue) const { return use_[queue.index]; }

  /// `tasks` may be negative.
  void add(const Demand& demand, Amount tasks) {
    const Resources change = demand.shape->request * tasks;
    for (const Queue* queue = demand.queue; queue != nullptr; queue = queue->above()) {
      use_[queue->index] = use_[queue->index] + change;
    }
  }

  /// How many of the demand's tasks, up to `limit`, fit in a guarantee at or above its queue, and in every
  /// maximum.
  [[nodiscard]] std::uint32_t owed(const Demand& demand, std::uint32_t limit) const {
    const Resources& request = demand.shape->request;
    std::uint32_t guaranteed = 0;
    for (const Queue* queue = demand.queue; queue->depth > 0; queue = queue->above()) {
      guaranteed = std::max(guaranteed, times_fitting(request, queue->guarantee - (*this)[*queue], limit));
      if (queue->capped) limit = times_fitting(request, queue->max - (*this)[*queue], limit);
    }
    return std::min(guaranteed, limit);
  }

  /// Compares the two branches where they part: the claimant's must stay within its guarantee with `tasks`
  /// more, and the victim's must be beyond its own, all the way down, in one of the types that are wanted.
  [[nodiscard]] bool may_take(const Demand& claimant, std::uint32_t tasks, const Demand& victim,
                              TypeSet wanted) const {
    const Queue* mine = claimant.queue;
    const Queue* theirs = victim.queue;
    if (mine == theirs) return false;
    for (wanted &= borrowed(*theirs); mine->parent != theirs->parent;) {
      if (mine->depth > theirs->depth) {
        mine = mine->above();
      } else {
        theirs = theirs->above();
        wanted &= borrowed(*theirs);
      }
    }
    return wanted != 0 &&
           times_fitting(claimant.shape->request, mine->guarantee - (*this)[*mine], tasks) == tasks;
  }

  [[nodiscard]] TypeSet borrowed(const Queue& queue) const { return (*this)[queue].beyond(queue.guarantee); }

 private:
  std::vector<Resources> use_;
};

/// The search for victims on behalf of one demand. It changes nothing but its own copy of the expected use.
class Claim {
 public:
  Claim(const Ledger& ledger, const Demand& demand, std::uint32_t tasks, ExpectedUse use)
      : ledger_(ledger),
        demand_(demand),
        request_(demand.shape->request),
        wanted_(tasks),
        use_(std::move(use)) {
    // Room may be free already, in part for a gang, or behind a reservation that must now give way.
    ledger.nodes.visit_possible(*demand.shape, NodeId{}, [&](NodeId node) {
      if (is_usable(node) && times_fitting(request_, ledger.nodes[node].free, 1) > 0) settle(site_of(node));
      return is_complete();
    });
  }

  /// Takes note of one more slot that could be stopped, and chooses a node's victims when they are enough.
  void consider(SlotId id) {
    const Slot& slot = ledger_.nodes.slots[id];
    if (slot.stopping || !is_usable(slot.node) || !may_take(slot, demand_.shape->types)) return;
    Site& site = site_of(slot.node);
    site.candidates.push_back(id);
    site.offered = site.offered + slot.request();
    if (times_fitting(request_, site.room + site.offered, 1) > 0) choose_victims(site);
  }

  [[nodiscard]] bool is_complete() const { return found_ == wanted_; }
  [[nodiscard]] bool succeeded() const { return demand_.shape->gang ? is_complete() : found_ > 0; }
  [[nodiscard]] const std::vector<SlotId>& victims() const { return victims_; }
  [[nodiscard]] bool stops_gang(const Demand& gang) const { return gangs_.contains(&gang); }

  [[nodiscard]] std::vector<Portion> portions() const {
    std::vector<Portion> portions;
    for (const auto& [node, site] : sites_) {
      if (site.tasks > 0) portions.push_back({node, site.tasks});
    }
    return portions;
  }

 private:
  struct Site {
    Resources room;     ///< Free or freed by its victims, less what its tasks take.
    Resources offered;  ///< By its candidates.
    std::vector<SlotId> candidates;
    std::uint32_t tasks = 0;
  };

  [[nodiscard]] bool is_usable(NodeId node) const {
    const auto& hold = ledger_.nodes[node].hold;
    return ledger_.nodes.is_possible(*demand_.shape, node) && !(hold && hold->urgent);
  }

  [[nodiscard]] bool may_take(const Slot& slot, TypeSet lacking) const {
    const std::uint32_t tasks = demand_.shape->gang ? wanted_ : found_ + 1;
    return stops_gang(*slot.demand) ||
           use_.may_take(demand_, tasks, *slot.demand, lacking & slot.demand->shape->types);
  }

  Site& site_of(NodeId node) {
    return sites_.try_emplace(node, Site{.room = ledger_.nodes[node].free}).first->second;
  }

  void settle(Site& site) {
    const std::uint32_t tasks = times_fitting(request_, site.room, wanted_ - found_);
    site.room = site.room - request_ * tasks;
    site.tasks += tasks;
    found_ += tasks;
  }

  /// The fewest of the candidates that make room for one task. The oldest are spared first.
  [[nodiscard]] std::vector<SlotId> needed_candidates(const Site& site) const {
    std::vector<SlotId> needed;
    Resources room = site.room + site.offered;
    for (auto id = site.candidates.rbegin(); id != site.candidates.rend(); ++id) {
      const Resources without = room - ledger_.nodes.slots[*id].request();
      if (times_fitting(request_, without, 1) > 0) {
        room = without;
      } else {
        needed.push_back(*id);
      }
    }
    return needed;
  }

  void choose_victims(Site& site) {
    const auto withdraw = [&](SlotId id) {
      std::erase(site.candidates, id);
      site.offered = site.offered - ledger_.nodes.slots[id].request();
    };
    const std::vector<SlotId> needed = needed_candidates(site);
    const TypeSet lacking = request_.beyond(site.room);
    // Each victim lowers its queue's use, which may put the next one out of reach.
    std::vector<std::pair<const Demand*, Amount>> deducted;
    for (const SlotId id : needed) {
      const Demand& victim = *ledger_.nodes.slots[id].demand;
      if (!may_take(ledger_.nodes.slots[id], lacking)) {
        for (const auto& [demand, tasks] : deducted) {
          use_.add(*demand, tasks);
          gangs_.erase(demand);
        }
        withdraw(id);
        return;
      }
      if (victim.shape->gang && !gangs_.insert(&victim).second) continue;
      use_.add(victim, -deducted.emplace_back(&victim, victim.shape->gang ? victim.running : 1).second);
    }
    for (const SlotId id : needed) {
      withdraw(id);
      site.room = site.room + ledger_.nodes.slots[id].request();
      victims_.push_back(id);
    }
    settle(site);
  }

  const Ledger& ledger_;
  const Demand& demand_;
  Resources request_;
  std::uint32_t wanted_;
  std::uint32_t found_ = 0;
  ExpectedUse use_;
  std::map<NodeId, Site> sites_;
  std::vector<SlotId> victims_;
  std::unordered_set<const Demand*> gangs_;
};

/// One review's preemptions, for all the starved queues.
class Reclaimer {
 public:
  Reclaimer(Ledger& ledger, Reservations& reservations, Decisions& out)
      : ledger_(ledger), reservations_(reservations), out_(out), use_(ledger.tree) {
    for (const Reservation& reservation : reservations.all()) {
      if (!reservation.urgent) continue;
      for (const NodeId node : reservation.nodes)
        promise(*reservation.demand, ledger.nodes[node].hold->tasks);
    }
    std::vector<bool> borrows;
    for (const auto& queue : ledger.tree.queues()) borrows.push_back(!queue->used.fits_in(queue->guarantee));
    ledger.nodes.slots.each([&](SlotId id, const Slot& slot) {
      if (slot.stopping) {
        use_.add(*slot.demand, -1);
      } else if (slot.demand->preemptible && borrows[slot.demand->queue->index]) {
        youngest_first_.emplace_back(slot.start, id);
      }
    });
    std::ranges::sort(youngest_first_, std::greater{});
  }

  void reclaim_for(const Queue& leaf) {
    // When one demand of a shape finds too few victims, so would the next.
    std::set<std::pair<const Shape*, std::uint32_t>> exhausted;
    const auto is_owed = [&](const Demand& demand) {
      return ledger_.nodes.is_possible(*demand.shape) &&
             !exhausted.contains({demand.shape, demand.batch()}) && owed(demand) >= demand.batch();
    };
    while (Demand* const demand = ledger_.tree.first_in(leaf, ledger_.nodes.possible_shapes(), is_owed)) {
      Claim claim(ledger_, *demand, owed(*demand), use_);
      for (auto next = youngest_first_.begin(); next != youngest_first_.end() && !claim.is_complete();
           ++next) {
        claim.consider(next->second);
      }
      if (claim.succeeded()) carry_out(claim, *demand);
      if (!claim.is_complete()) exhausted.emplace(demand->shape, demand->batch());
    }
  }

 private:
  [[nodiscard]] std::uint32_t owed(const Demand& demand) const {
    const auto found = promised_.find(&demand);
    const std::uint32_t promised = found == promised_.end() ? 0 : std::min(found->second, demand.waiting);
    return use_.owed(demand, demand.waiting - promised);
  }

  void promise(const Demand& demand, std::uint32_t tasks) {
    promised_[&demand] += tasks;
    use_.add(demand, tasks);
  }

  void stop(SlotId id) {
    Slot& slot = ledger_.nodes.slots[id];
    if (std::exchange(slot.stopping, true)) return;
    slot.demand->was_preempted = true;
    use_.add(*slot.demand, -1);
    ++ledger_.preemptions;
    out_.preemptions.push_back({id});
  }

  void carry_out(const Claim& claim, Demand& demand) {
    for (const SlotId id : claim.victims()) stop(id);
    const auto is_gang = [&](SlotId id) { return ledger_.nodes.slots[id].demand->shape->gang; };
    if (std::ranges::any_of(claim.victims(), is_gang)) {
      for (const auto& [start, id] : youngest_first_) {
        if (claim.stops_gang(*ledger_.nodes.slots[id].demand)) stop(id);
      }
    }
    const std::vector<Portion> portions = claim.portions();
    for (const Portion portion : portions) promise(demand, portion.tasks);
    reservations_.add_urgent(demand, portions);
  }

  Ledger& ledger_;
  Reservations& reservations_;
  Decisions& out_;
  ExpectedUse use_;
  std::unordered_map<const Demand*, std::uint32_t> promised_;
  std::vector<std::pair<Time, SlotId>> youngest_first_;
};

/// True if a task waits that would fit in the guarantee of the leaf or of a queue above it.
bool is_starved(const Ledger& ledger, const Queue& leaf) {
  ShapeMask shapes = 0;
  for (const Queue* queue = &leaf; queue->depth > 0; queue = queue->above()) {
    shapes |= ledger.shapes.fitting(queue->guarantee - queue->used);
  }
  const auto is_guaranteed = [&](const Demand& demand) {
    if (!ledger.nodes.is_possible(*demand.shape)) return false;
    for (const Queue* queue = &leaf; queue->depth > 0; queue = queue->above()) {
      const Resources unused = queue->guarantee - queue->used;
      if (times_fitting(demand.shape->request, unused, demand.batch()) == demand.batch()) return true;
    }
    return false;
  };
  return ledger.tree.first_in(leaf, shapes & ledger.nodes.possible_shapes(), is_guaranteed) != nullptr;
}

}  // namespace

void review_guarantees(Ledger& ledger, Reservations& reservations, Decisions& out, Alarm& alarm) {
  // A queue that has the cluster to itself is owed nothing by anyone.
  const auto queues = ledger.tree.queues();
  const bool shared = std::ranges::count_if(queues, [](const auto& queue) { return queue->jobs > 0; }) > 1;
  std::optional<Reclaimer> reclaimer;
  for (const auto& queue : queues) {
    if (!shared || queue->waiting_tasks == 0 || !is_starved(ledger, *queue)) {
      queue->starved_since.reset();
      continue;
    }
    if (!queue->starved_since) queue->starved_since = ledger.now;
    if (const Time due = *queue->starved_since + ledger.config.preempt_after; due > ledger.now) {
      alarm.set(due);
      continue;
    }
    if (!reclaimer) reclaimer.emplace(ledger, reservations, out);
    reclaimer->reclaim_for(*queue);
  }
}

}  // namespace shoal::placement
