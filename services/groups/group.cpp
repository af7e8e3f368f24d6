#include "shoal/group.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "groups/algorithms.hpp"

namespace shoal {
namespace {

Loan start_loan(std::unique_ptr<groups::Schedule> schedule) {
  Request request(std::move(schedule));
  request.start();
  request.wait();
  return Loan(std::move(request));
}

}  // namespace

Group::Group(std::shared_ptr<groups::Team> team)
    : team_(std::move(team)), rank_(team_->rank), size_(team_->size()) {}

std::uint32_t Group::place_of(Rank rank) const {
  if (rank >= size_) fail(Fault::invalid, "there is no rank {} in a group of {}", rank, size_);
  return team_->place_of[rank];
}

Receipt Group::perform(const GroupCall& call) const {
  auto& schedule = team_->schedule;
  groups::plan_call(schedule, call);
  schedule.start();
  schedule.wait();
  return schedule.receipt();
}

Request Group::prepare(const GroupCall& call, bool started) const {
  auto schedule = std::make_unique<groups::Schedule>(team_);
  // Declared collectives of one shape would otherwise take each other's data when started in different
  // orders.
  const auto declaration = team_->declarations % std::numeric_limits<std::uint16_t>::max() + 1;
  groups::plan_call(*schedule, call, started ? 0 : static_cast<std::uint16_t>(declaration));
  if (schedule->signature().declaration != 0) ++team_->declarations;
  schedule->keep_layout();
  if (started) schedule->start();
  return Request(std::move(schedule));
}

Loan Group::lend(const GroupCall& call) const {
  auto schedule = std::make_unique<groups::Schedule>(team_);
  groups::plan_loan(*schedule, call);
  return start_loan(std::move(schedule));
}

Loan Group::lend_parts(std::span<const ReadMemory> parts) const {
  auto schedule = std::make_unique<groups::Schedule>(team_);
  groups::plan_exchange(*schedule, parts);
  return start_loan(std::move(schedule));
}

Group Group::split(std::uint64_t color, std::int64_t key) const {
  struct Wish {
    std::uint64_t color;
    std::int64_t key;
    Rank rank;
    std::uint32_t unused_context;
  };
  const Wish own{color, key, rank_, team_->engine->room().agreement.unused_context()};
  std::vector<Wish> wishes(size_);
  all_gather(one(own), wishes);

  const auto context = std::ranges::max(wishes, {}, &Wish::unused_context).unused_context;
  std::ranges::stable_sort(wishes, {}, &Wish::key);
  std::vector<groups::Team::Member> members;
  for (const auto& wish : wishes) {
    if (wish.color == color) members.push_back(team_->members[wish.rank]);
  }
  return Group(std::make_shared<groups::Team>(team_->engine, context, std::move(members)));
}

std::shared_ptr<void> Group::allocate_memory(std::size_t count, std::size_t element_bytes) const {
  std::uint64_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes))
    fail(Fault::invalid, "{} elements of {} bytes are more than any memory", count, element_bytes);
  return team_->engine->room().pool->allocate(bytes);
}

GroupTraffic Group::traffic() const {
  const auto& room = team_->engine->room();
  auto traffic = room.traffic;
  traffic.peak_early_bytes = room.store.peak_bytes();
  room.pool->report(traffic);
  return traffic;
}

}  // namespace shoal
