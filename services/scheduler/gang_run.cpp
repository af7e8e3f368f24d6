// What a `JobRun` does for gangs.

#include <algorithm>
#include <ranges>

#include "scheduler/brief.hpp"
#include "scheduler/job_run.hpp"

namespace shoal::scheduler {

std::uint32_t JobRun::fitting_ranks(StageIndex stage, std::uint32_t wanted) const {
  const auto demand = demand_of(stage);
  wanted = std::clamp(cluster_.most_in_queue(queue(), demand.resources), 1U,
                      std::min(wanted, job::max_gang_tasks));
  const auto counts = std::views::iota(2U, wanted + 1);
  const auto too_many = std::ranges::partition_point(
      counts, [&](std::uint32_t ranks) { return !cluster_.allocator.why_impossible(demand, ranks); });
  return 1 + (too_many - counts.begin());
}

std::uint32_t JobRun::gang_demand(StageIndex stage, Commands& out) {
  if (graph_[stage].tasks == 0) decide_width(stage, automatic_ranks(graph_, stage), out);
  const auto ranks = graph_[stage].pending.size();
  if (ranks == 0 || !active_.at(stage).leases.empty()) return 0;
  const auto obstacle = embedded_ ? obstacle_to(stage) : std::nullopt;
  if (obstacle) graph_.fail({Fault::invalid, *obstacle});
  return obstacle ? 0 : ranks;
}

void JobRun::launch_gang(StageIndex stage, Commands& out) {
  auto grants = std::exchange(active_.at(stage).gathered, {});
  // Neighbours talk most, so each worker gets one run of ranks.
  std::ranges::stable_sort(grants, {}, &placement::Grant::node);
  auto brief = make_brief(graph_, {id_, stage}, charges_[stage], cluster_);
  for (const auto& grant : grants) brief.gang->workers.push_back(cluster_.at(grant.node).offer.id);
  out.emplace_back(brief);

  const auto tries = graph_.take_gang(stage);
  const auto& workers = brief.gang->workers;
  for (TaskIndex rank = 0; rank < grants.size(); ++rank) {
    const Lease lease{cluster_.next_lease(), {id_, stage}, workers[rank], {rank, rank + 1}, tries.attempt};
    hold(lease, tries, grants[rank].slot);
    out.emplace_back(Grant{lease, rank == 0 || workers[rank] != workers[rank - 1]});
  }
}

void JobRun::on_card(const Card& card, Commands& out) {
  const auto held = leases_.find(card.lease.id);
  if (held == leases_.end() || held->second.lease != card.lease || !is_valid(card.lease)) return;
  const auto stage = card.lease.stage.index;
  auto& cards = active_.at(stage).cards;
  cards[card.lease.id] = card.bytes;
  if (cards.size() < graph_[stage].tasks) return;
  // After a restart, ranks of two attempts may have been adopted.
  std::erase_if(cards, [&](const auto& entry) { return !is_valid(leases_.at(entry.first).lease); });
  if (cards.size() < graph_[stage].tasks) return;

  // Ranks get their leases in order.
  Roster roster{card.lease.stage, card.lease.attempt};
  for (auto& [lease, bytes] : std::exchange(cards, {})) {
    roster.cards.push_back(std::move(bytes));
    roster.workers.insert(leases_.at(lease).lease.worker);
  }
  out.emplace_back(std::move(roster));
}

}  // namespace shoal::scheduler
