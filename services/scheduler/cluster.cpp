#include "scheduler/cluster.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal::scheduler {
namespace {

constexpr int lease_serial_bits = 40;
constexpr std::size_t max_lost_workers = 1000;

std::uint32_t whole_cores(Amount cpu) {
  return static_cast<std::uint32_t>(std::clamp<Amount>(cpu / whole_unit, 1, job::max_tasks));
}

}  // namespace

Cluster::Cluster(const ClusterConfig& config, Epoch epoch)
    : allocator(config), last_lease_(std::uint64_t{raw(epoch)} << lease_serial_bits) {}

void Cluster::add(const WorkerOffer& offer, Time now) {
  if (by_name_.contains(offer.name) || workers_.contains(offer.id)) {
    fail(Fault::invalid, "a worker named {} is up already; choose another --name", quote(offer.name));
  }
  Labels labels = offer.labels;
  labels[std::string(placement::account_label)] =
      offer.account.empty() ? placement::any_value : offer.account;
  const auto node = allocator.add_node(offer.name, offer.resources, std::move(labels), now);
  own_accounts_.insert(offer.account);
  workers_[offer.id] = {offer, node};
  by_node_[node] = by_name_[offer.name] = offer.id;
  lost_.erase(offer.name);
  worker_cpus_.insert(amount_of(offer.resources, "cpu"));
  count(offer, 1);
}

void Cluster::remove(WorkerId worker) {
  auto [offer, node, state] = std::move(workers_.extract(worker).mapped());
  allocator.remove_node(node);
  draining_.erase(worker);
  by_node_.erase(node);
  by_name_.erase(offer.name);
  worker_cpus_.extract(amount_of(offer.resources, "cpu"));
  count(offer, -1);
  // Workers of Slurm or Compose come and go under ever new names.
  if (state == Worker::State::drained) return;
  if (lost_.size() == max_lost_workers) lost_.erase(lost_.begin());
  lost_[offer.name] = offer;
}

void Cluster::set_state(WorkerId worker, Worker::State state) {
  Worker& entry = workers_.at(worker);
  if (entry.state == Worker::State::drained && state == Worker::State::draining) return;
  entry.state = state;
  allocator.set_draining(entry.node, state != Worker::State::up);
  draining_.erase(worker);
  if (state == Worker::State::draining) draining_.insert(worker);
}

const Worker* Cluster::next_heir(std::string_view account) {
  auto next = workers_.upper_bound(last_heir_);
  for (std::size_t tried = 0; tried < workers_.size(); ++tried, ++next) {
    if (next == workers_.end()) next = workers_.begin();
    if (next->second.state != Worker::State::up || !next->second.can_run_as(account)) continue;
    last_heir_ = next->first;
    return &next->second;
  }
  return nullptr;
}

void Cluster::restrict_to_account(Labels& labels, const std::string& account) const {
  // Most accounts share one value, since each distinct request slows placement a little.
  if (!account.empty())
    labels[std::string(placement::account_label)] = has_had_worker_of(account) ? account : "root";
}

bool Cluster::any_can_run_as(std::string_view account) const {
  return std::ranges::any_of(workers_, [&](const auto& entry) { return entry.second.can_run_as(account); });
}

const Worker* Cluster::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : find(found->second);
}

const Worker* Cluster::find(WorkerId worker) const {
  const auto found = workers_.find(worker);
  return found == workers_.end() ? nullptr : &found->second;
}

ClusterSize Cluster::size() const {
  const auto cores = whole_cores(cpu_);
  return {cores, static_cast<std::uint64_t>(memory_) / cores,
          whole_cores(worker_cpus_.empty() ? 0 : *worker_cpus_.rbegin())};
}

std::uint32_t Cluster::free_cores(std::string_view queue) const {
  const auto snapshot = allocator.snapshot();
  Amount free = 0;
  for (const auto& node : snapshot->nodes) {
    if (!node.draining && !node.reserved)
      free = std::max(free, node.capacity[cpu_type] - node.used[cpu_type]);
  }
  for (const auto& each : snapshot->queues) {
    if (each.path == queue) free = std::min(free, each.headroom[cpu_type]);
  }
  return whole_cores(free);
}

std::uint32_t Cluster::most_in_queue(std::string_view queue, const NamedResources& each) const {
  const auto snapshot = allocator.snapshot();
  const auto found = std::ranges::find(snapshot->queues, queue, &placement::QueueSnapshot::path);
  Amount most = job::max_tasks;
  for (const auto& [name, amount] : each) {
    const auto type = snapshot->types.find(name);
    if (type && amount > 0 && found != snapshot->queues.end())
      most = std::min(most, found->max[*type] / amount);
  }
  return most;
}

void Cluster::count(const WorkerOffer& offer, Amount sign) {
  cpu_ += sign * amount_of(offer.resources, "cpu");
  memory_ += sign * amount_of(offer.resources, "memory");
}

}  // namespace shoal::scheduler
