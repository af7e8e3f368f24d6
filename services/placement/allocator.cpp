#include "placement/allocator.hpp"

#include "placement/explain.hpp"
#include "placement/preemption.hpp"

namespace shoal::placement {
namespace {

std::vector<QueueSnapshot> snapshot_queues(const FairTree& tree) {
  std::vector<QueueSnapshot> queues;
  for (const auto& queue : tree.queues().subspan(1)) {
    queues.push_back({.path = queue->config.path,
                      .depth = queue->depth - 1,
                      .leaf = queue->leaf,
                      .used = queue->used,
                      .guarantee = queue->guarantee,
                      .max = queue->max,
                      .headroom = tree.headroom(*queue),
                      .starved = queue->starved_since.has_value()});
    for (const Queue* above = queue.get(); above->depth > 0; above = above->above()) {
      QueueSnapshot& total = queues[above->index - 1];
      total.jobs += queue->jobs;
      total.running_slots += queue->running_slots;
      total.waiting_tasks += queue->waiting_tasks;
    }
  }
  return queues;
}

std::vector<NodeSnapshot> snapshot_nodes(const Nodes& nodes) {
  std::vector<NodeSnapshot> result;
  result.reserve(nodes.all().size());
  nodes.all().each([&](NodeId id, const Node& node) {
    result.push_back({.id = id,
                      .capacity = node.capacity,
                      .used = node.capacity - node.free,
                      .running_slots = static_cast<std::uint32_t>(node.slots.size()),
                      .draining = node.draining,
                      .reserved = node.hold != nullptr});
  });
  return result;
}

}  // namespace

struct Allocator::Parts {
  Ledger ledger;
  Placer placer{ledger};
  Reservations reservations{ledger, placer};
  std::shared_ptr<const Snapshot> snapshot;
  bool unplaced_change = false;
  bool unreviewed_change = false;
  bool reconfigured = false;
  Time next_review = Time::min();
  std::uint64_t reviewed_grants = 0;
  Alarm alarm;
  /// Added since the last round, and perhaps removed again.
  std::vector<DemandId> new_demands;

  /// Every event calls this.
  Ledger& changing() {
    unplaced_change = unreviewed_change = true;
    snapshot.reset();
    return ledger;
  }

  /// Catches up on changes that touch everything, once however many there were.
  void refresh() {
    ledger.settle_releases();
    if (ledger.shapes.take_changed()) {
      ledger.nodes.reshape();
      ledger.tree.reshape();
    }
    const bool resized = ledger.nodes.take_resized();
    if (std::exchange(reconfigured, false) || resized) ledger.tree.rescale(ledger.nodes.capacity());
  }

  void date_new_demands() {
    for (const DemandId id : new_demands) {
      if (ledger.tree.demands.contains(id) && ledger.tree.demands[id].running == 0)
        ledger.tree.demands[id].first_round = ledger.now;
    }
    new_demands.clear();
  }

  void place(Decisions& out) {
    do {
      reservations.serve(out);
      placer.fill(out);
    } while (std::exchange(ledger.reservation_outlived, false) && reservations.drop_outlived());
  }

  [[nodiscard]] bool anything_waits() const { return ledger.tree.root().children.shapes() != 0; }

  [[nodiscard]] Time review_due() const {
    return std::min(alarm.time(), unreviewed_change ? next_review : Time::max());
  }

  /// With short tasks the whole cluster changes hands many times a second, and a large task must get its turn
  /// as often. So many grants also pay for a review, whose cost grows with these three.
  [[nodiscard]] bool has_turned_over() const {
    return ledger.grants - reviewed_grants >=
           std::max({ledger.nodes.slots.size(), ledger.tree.demands.size(), ledger.tree.queues().size()});
  }

  /// Reservations and preemption answer to waits of many seconds, so they are not looked at in every round.
  void review(Decisions& out) {
    using namespace std::chrono_literals;
    const Duration shortest_wait = std::min(ledger.config.preempt_after, ledger.config.reserve_after);
    next_review = ledger.now + std::clamp<Duration>(shortest_wait / 10, 10ms, 1s);
    alarm = {};
    review_guarantees(ledger, reservations, out, alarm);
    reservations.review(alarm);
    reviewed_grants = ledger.grants;
    place(out);
    unreviewed_change = ledger.grants != reviewed_grants;
  }
};

Allocator::Allocator(const ClusterConfig& config) : parts_(std::make_unique<Parts>()) { reconfigure(config); }
Allocator::Allocator(Allocator&&) noexcept = default;
Allocator& Allocator::operator=(Allocator&&) noexcept = default;
Allocator::~Allocator() = default;

void Allocator::reconfigure(const ClusterConfig& config) {
  Ledger& ledger = parts_->changing();
  ledger.settle_releases();
  ledger.tree.configure(config.queues);
  ledger.config = config;
  parts_->reconfigured = true;
}

const ClusterConfig& Allocator::config() const { return parts_->ledger.config; }

NodeId Allocator::add_node(std::string name, const NamedResources& capacity, Labels labels, Time now) {
  Ledger& ledger = parts_->changing();
  const std::size_t known_types = ledger.types.names().size();
  const Resources resources = ledger.types.enter(capacity);
  if (ledger.types.names().size() > known_types) ledger.shapes.learn(ledger.types);
  ledger.now = now;
  return ledger.nodes.add(std::move(name), resources, std::move(labels));
}

void Allocator::remove_node(NodeId node) {
  Ledger& ledger = parts_->changing();
  parts_->reservations.cancel(node);
  ledger.settle_releases();
  for (const SlotId slot : ledger.nodes[node].slots) ledger.release(slot);
  ledger.settle_releases();
  ledger.nodes.remove(node);
}

void Allocator::set_draining(NodeId node, bool draining) {
  if (draining) parts_->reservations.cancel(node);
  parts_->changing().nodes.set_draining(node, draining);
}

JobHandle Allocator::add_job(const JobSpec& spec, Time now) {
  Ledger& ledger = parts_->changing();
  ledger.now = now;
  return ledger.tree.add_job(spec).id;
}

void Allocator::remove_job(JobHandle job) {
  FairTree& tree = parts_->changing().tree;
  for (const DemandId demand : tree.jobs[job].demands) parts_->reservations.cancel(tree.demands[demand]);
  tree.remove_job(tree.jobs[job]);
}

NamedResources Allocator::resolve(std::string_view profile, const NamedResources& stated) const {
  return charge_for(config(), profile, stated);
}

DemandId Allocator::add_demand(JobHandle job, const DemandSpec& spec) {
  Ledger& ledger = parts_->changing();
  Demand& demand = ledger.tree.add_demand(ledger.tree.jobs[job], ledger.shapes.acquire(spec, ledger.types));
  demand.name = spec.name;
  demand.time_limit = spec.time_limit.value_or(Duration{});
  demand.preemptible = spec.preemptible;
  parts_->new_demands.push_back(demand.id);
  return demand.id;
}

void Allocator::remove_demand(DemandId demand) {
  FairTree& tree = parts_->changing().tree;
  parts_->reservations.cancel(tree.demands[demand]);
  tree.remove_demand(tree.demands[demand]);
}

void Allocator::set_waiting(DemandId demand, std::uint32_t tasks) {
  Demand& state = parts_->ledger.tree.demands[demand];
  if (state.waiting == tasks) return;
  if (tasks == 0 || state.shape->gang) parts_->reservations.cancel(state);
  parts_->changing().tree.set_waiting(state, tasks);
}

void Allocator::prefer_nodes(DemandId demand, std::span<const NodeId> nodes) {
  Demand& state = parts_->ledger.tree.demands[demand];
  state.preferred =
      nodes.empty() ? nullptr : std::make_unique<Preferences>(Preferences{{nodes.begin(), nodes.end()}});
}

SlotId Allocator::adopt(DemandId demand, NodeId node) {
  Ledger& ledger = parts_->changing();
  Demand& state = ledger.tree.demands[demand];
  if (!state.shape->known) {
    // A slot's charge must not change while it runs, as it would if the type came later.
    ledger.types.enter(state.shape->key->resources);
    ledger.shapes.learn(ledger.types);
  }
  return ledger.occupy(state, node);
}

void Allocator::release(SlotId slot) { parts_->changing().release(slot); }

void Allocator::run_round(Time now, Decisions& out) {
  Parts& parts = *parts_;
  parts.ledger.now = now;
  if (std::exchange(parts.unplaced_change, false)) {
    parts.snapshot.reset();
    parts.date_new_demands();
    parts.refresh();
    parts.place(out);
  }
  if ((now >= parts.review_due() || parts.has_turned_over()) && parts.anything_waits()) {
    parts.snapshot.reset();
    parts.review(out);
  }
}

std::optional<Time> Allocator::next_wakeup() const {
  const Time due = parts_->review_due();
  if (due == Time::max() || !parts_->anything_waits()) return {};
  return std::max(due, parts_->ledger.now);
}

std::optional<Duration> Allocator::take_first_wait(DemandId demand) {
  const auto since = std::exchange(parts_->ledger.tree.demands[demand].first_round, std::nullopt);
  if (!since) return {};
  return parts_->ledger.now - *since;
}

const std::string& Allocator::queue_of(SlotId slot) const {
  return parts_->ledger.nodes.slots[slot].demand->queue->config.path;
}

std::optional<std::string> Allocator::why_impossible(const DemandSpec& spec, std::uint32_t tasks) const {
  return placement::why_impossible(parts_->ledger, spec.resources, spec.labels, spec.gang ? tasks : 1);
}

std::optional<std::string> Allocator::why_impossible(JobHandle job, const DemandSpec& spec) const {
  if (auto reason = why_impossible(spec)) return reason;
  parts_->refresh();
  const Ledger& ledger = parts_->ledger;
  return why_above_maximum(ledger, *ledger.tree.jobs[job].queue,
                           ledger.types.lookup(spec.resources).value_or(Resources{}));
}

std::string Allocator::explain(JobHandle job) const {
  parts_->refresh();
  return placement::explain(parts_->ledger, parts_->reservations, parts_->ledger.tree.jobs[job]);
}

std::shared_ptr<const Snapshot> Allocator::snapshot() const {
  if (parts_->snapshot) return parts_->snapshot;
  parts_->refresh();
  const Ledger& ledger = parts_->ledger;
  parts_->snapshot = std::make_shared<Snapshot>(Snapshot{.types = ledger.types,
                                                         .capacity = ledger.nodes.capacity(),
                                                         .used = ledger.tree.root().used,
                                                         .queues = snapshot_queues(ledger.tree),
                                                         .nodes = snapshot_nodes(ledger.nodes),
                                                         .grants = ledger.grants,
                                                         .preemptions = ledger.preemptions});
  return parts_->snapshot;
}

}  // namespace shoal::placement
