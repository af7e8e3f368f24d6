#include "groups/team.hpp"

#include <algorithm>
#include <map>

namespace shoal::groups {
namespace {

void find_branches(Team& team, RankRange range) {
  const auto places = std::span(team.place_of).subspan(range.first, range.count);
  if (std::ranges::count(places, places.front()) == range.count) {
    team.branches.push_back(range);
    team.branch_leaders.push_back(range.first);
    if (range.contains(team.rank)) team.own_branch = range;
    return;
  }
  const auto fork = fork_between(range.first, range.end() - 1);
  find_branches(team, {range.first, fork - range.first});
  find_branches(team, {fork, range.end() - fork});
}

}  // namespace

Team::Team(std::shared_ptr<Engine> its_engine, std::uint32_t its_context, std::vector<Member> its_members)
    : engine(std::move(its_engine)),
      context(its_context),
      ledger(engine->room().agreement.open(context)),
      members(std::move(its_members)),
      rank(rank_of(engine->room().rank)) {
  std::map<std::uint64_t, std::uint32_t> numbers;
  for (Rank member = 0; member < size(); ++member) {
    const auto place = numbers.emplace(members[member].worker, numbers.size()).first->second;
    places.resize(numbers.size());
    places[place].push_back(member);
    place_of.push_back(place);
    everyone.push_back(member);
  }
  find_branches(*this, {0, size()});
}

Team::~Team() { engine->room().agreement.close(context); }

Rank Team::rank_of(Rank gang_rank) const {
  return static_cast<Rank>(std::ranges::find(members, gang_rank, &Member::gang_rank) - members.begin());
}

}  // namespace shoal::groups
