// The tree's structure: queues, jobs and demands coming and going. fair_order.cpp ranks and searches it.
#include "placement/fair_tree.hpp"

#include <limits>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal::placement {
namespace {

Rank priority_rank(const Job& job) {
  return static_cast<Rank>(std::int64_t{std::numeric_limits<std::int32_t>::max()} - job.spec.priority);
}

void check_jobs_keep_their_queue(const std::string& path, const QueueFamilies& families) {
  const bool stays = families.contains(path);
  if (stays && families.at(path).empty()) return;
  fail(Fault::invalid, "queue {} still has jobs, so it cannot {}; wait for them or cancel them", quote(path),
       stays ? "get child queues" : "be removed");
}

}  // namespace

void FairTree::configure(std::span<const QueueConfig> configs) {
  QueueFamilies families{{"", {}}};
  for (const QueueConfig& config : configs) {
    families.try_emplace(config.path);
    families[parent_path(config.path)].push_back(&config);
  }
  for (const auto& queue : queues_) {
    if (queue->jobs > 0) check_jobs_keep_their_queue(queue->config.path, families);
  }
  const auto old_queues = std::exchange(queues_, {});
  by_path_.clear();
  refunded_.resize(configs.size() + 1);
  add_queues(*queues_.emplace_back(std::make_unique<Queue>()), families);

  turn_ = std::max(turn_, static_cast<std::uint32_t>(queues_.size()));

  // Jobs that run already go first, since their number decides whether the others are held.
  std::vector<Job*> moving;
  jobs.each([&](JobHandle, Job& job) { moving.push_back(&job); });
  std::ranges::sort(moving, {}, [](const Job* job) { return std::pair(!job->started, job->arrival); });
  for (Job* job : moving) {
    job->shapes = 0;
    attach(*job, *by_path_.at(job->queue->config.path));
  }
  for (const auto& old : old_queues) {
    if (old->jobs == 0) continue;
    Queue& queue = *by_path_.at(old->config.path);
    queue.starved_since = old->starved_since;
    queue.losses = old->losses;
  }
}

void FairTree::add_queues(Queue& parent, const QueueFamilies& families) {
  for (const QueueConfig* child : families.at(parent.config.path)) {
    const QueueConfig& config = *child;
    Queue& queue = *queues_.emplace_back(std::make_unique<Queue>());
    parent.leaf = false;
    queue.parent = &parent;
    queue.order = Account::Order::guarantee;
    queue.turn = static_cast<std::uint32_t>(queues_.size() - 1);
    queue.index = static_cast<std::uint32_t>(queues_.size() - 1);
    queue.depth = parent.depth + 1;
    queue.config = config;
    queue.guaranteed_share = parent.guaranteed_share * config.guarantee;
    queue.max_share = parent.max_share * config.max;
    queue.weight = config.weight;
    queue.capped = queue.max_share < 1;
    queue.limits_users = config.user_min_share.has_value();
    queue.has_users = config.policy == QueuePolicy::fair;
    by_path_.emplace(queue.config.path, &queue);
    add_queues(queue, families);
  }
}

Queue& FairTree::leaf_for(const JobSpec& spec) const {
  const std::string_view path = spec.queue.empty() ? default_queue : spec.queue;
  const auto found = by_path_.find(path);
  if (found == by_path_.end() || !found->second->leaf) {
    std::vector<std::string> leaves;
    for (const auto& queue : queues_) {
      if (queue->leaf) leaves.push_back(queue->config.path);
    }
    if (found == by_path_.end())
      fail(Fault::invalid, "there is no queue {}{}", quote(path), suggest(path, leaves));
    std::erase_if(leaves,
                  [&](const std::string& leaf) { return !leaf.starts_with(std::string(path) + '.'); });
    fail(Fault::invalid, "queue {} has child queues, and jobs go to those{}", quote(path),
         suggest(path, leaves));
  }
  for (const Queue* queue = found->second; queue != nullptr; queue = queue->above()) {
    const auto& users = queue->config.users;
    if (users.empty() || std::ranges::find(users, spec.user) != users.end()) continue;
    fail(Fault::unreachable,
         "user {} may not submit to queue {}; an administrator can add them to its `users`", quote(spec.user),
         quote(queue->config.path));
  }
  return *found->second;
}

Job& FairTree::add_job(const JobSpec& spec) {
  Queue& queue = leaf_for(spec);
  const std::uint32_t turn = next_turn();
  const JobHandle id = jobs.add();
  Job& job = jobs[id];
  job.id = id;
  job.spec = spec;
  job.arrival = ++arrivals_;
  job.turn = turn;
  attach(job, queue);
  return job;
}

/// Builds the levels between the queue and the job, and charges them with what the job has already.
void FairTree::attach(Job& job, Queue& queue) {
  Member& member = queue.members[job.spec.user];
  Tier& tier = queue.tiers[priority_rank(job)];
  tier.parent = &queue;
  tier.rank = priority_rank(job);
  ++queue.jobs;
  ++member.jobs;
  ++tier.jobs;
  job.queue = &queue;
  job.member = &member;
  job.parent = &tier;
  job.order = Account::Order::fixed;
  job.rank = job.arrival;
  if (queue.has_users) {
    auto& entry = tier.users[&member];
    if (entry == nullptr) entry = make_dense<UserAccount>();
    UserAccount& user = *entry;
    if (user.jobs++ == 0) user.turn = job.turn;
    user.parent = &tier;
    user.order = job.order = Account::Order::share;
    job.parent = &user;
  }

  job.held = !job.started && !queue.allows_more_than(member.running_jobs);
  if (!job.removed && job.started) ++member.running_jobs;
  if (!job.removed && !job.started && queue.config.user_max_jobs) member.unstarted.emplace(job.arrival, &job);

  if (queue.limits_users) member.used = member.used + job.used;
  if (queue.has_users) job.parent->used = job.parent->used + job.used;
  for (Account* above = &queue; above != nullptr; above = above->parent) above->used = above->used + job.used;
  for (const DemandId id : job.demands) {
    Demand& demand = demands[id];
    demand.queue = &queue;
    queue.running_slots += demand.running;
    queue.waiting_tasks += demand.waiting;
    if (demand.shape->gang) member.gang_slots += demand.running;
    if (demand.waiting > 0) count_waiting(demand, true);
  }
  relist_upwards(job);
}

void FairTree::detach(Job& job) {
  Queue& queue = *job.queue;
  Tier& tier = queue.tiers.at(priority_rank(job));
  if (job.parent != &tier && --tier.users.at(job.member)->jobs == 0) tier.users.erase(job.member);
  if (--tier.jobs == 0) queue.tiers.erase(priority_rank(job));
  if (--job.member->jobs == 0) queue.members.erase(job.spec.user);
  if (--queue.jobs == 0) queue.losses = {};
}

void FairTree::start(Job& job) {
  job.started = true;
  job.member->unstarted.erase(job.arrival);
  ++job.member->running_jobs;
  if (std::exchange(job.held, false)) relist_upwards(job);
  apply_job_limit(*job.queue, *job.member);
}

void FairTree::apply_job_limit(const Queue& queue, const Member& member) {
  const bool held = !queue.allows_more_than(member.running_jobs);
  for (const auto& [arrival, job] : member.unstarted) {
    if (std::exchange(job->held, held) == held) return;
    relist_upwards(*job);
  }
}

void FairTree::remove_job(Job& job) {
  for (const DemandId id : std::vector(job.demands)) remove_demand(demands[id]);
  job.member->unstarted.erase(job.arrival);
  if (job.started) --job.member->running_jobs;
  apply_job_limit(*job.queue, *job.member);
  job.removed = true;
  free_if_done(job);
}

Demand& FairTree::add_demand(Job& job, Shape& shape) {
  const DemandId id = demands.add();
  Demand& demand = demands[id];
  demand.id = id;
  demand.job = &job;
  demand.queue = job.queue;
  demand.shape = &shape;
  job.demands.push_back(id);
  return demand;
}

void FairTree::remove_demand(Demand& demand) {
  set_waiting(demand, 0);
  demand.removed = true;
  free_if_done(demand);
}

void FairTree::set_waiting(Demand& demand, std::uint32_t tasks) {
  Queue& queue = *demand.queue;
  const std::uint32_t before = std::exchange(demand.waiting, tasks);
  queue.waiting_tasks = queue.waiting_tasks + tasks - before;
  const bool waits = tasks > 0;
  if (waits == (before > 0)) return;

  count_waiting(demand, waits);
  demand.blocked_since.reset();
  demand.awaits_stint = false;
  for (Queue* above = &queue; above->capped; above = above->above()) {
    std::erase_if(above->earmarks, [&](const Earmark& earmark) { return earmark.demand == &demand; });
  }
  if (queue.waiting_tasks == 0) queue.starved_since.reset();
  if (!demand.shape->is_free()) {
    shapes_.count_waiting(*demand.shape, waits);
    demand.job->children.update(demand, ++arrivals_, waits ? demand.shape->among_pages() : 0);
    relist_upwards(*demand.job);
  } else if (waits) {
    free_demands_.push_back(&demand);
  } else {
    std::erase(free_demands_, &demand);
  }
}

void FairTree::count_waiting(const Demand& demand, bool waits) {
  std::uint32_t& count = demand.job->member->waiting_demands;
  if (waits && count++ == 0) ++demand.queue->waiting_users;
  if (!waits && --count == 0) --demand.queue->waiting_users;
}

void FairTree::free_if_done(Demand& demand) {
  if (!demand.removed || demand.running > 0) return;
  Job& job = *demand.job;
  std::erase(job.demands, demand.id);
  shapes_.release(*demand.shape);
  demands.remove(demand.id);
  free_if_done(job);
}

void FairTree::free_if_done(Job& job) {
  if (!job.removed || !job.demands.empty()) return;
  detach(job);
  jobs.remove(job.id);
}

}  // namespace shoal::placement
