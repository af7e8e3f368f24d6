#include "collective_io/stripes.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "groups/team.hpp"
#include "shoal/codec.hpp"

namespace shoal::collective_io {
namespace {

/// It lies past the end of every layout.
constexpr std::uint64_t no_stripe = Layout::max_bytes / stripe_bytes + 1;

/// A request costs about as much as copying this much.
constexpr std::uint64_t request_cost_bytes = 16 * kib;

/// The first of `stripe`, `stripe + step` and so on in which any portion has a byte.
std::uint64_t first_touched(const std::vector<Portion>& portions, std::uint64_t stripe, std::uint64_t step) {
  while (stripe < no_stripe) {
    std::uint64_t touched = no_stripe;
    for (const auto& [layout, visible] : portions) {
      const std::uint64_t next = std::max(visible.begin, layout->visible_before(stripe * stripe_bytes));
      if (next < visible.end) touched = std::min(touched, layout->offset_of(next) / stripe_bytes);
    }
    if (touched == stripe) return stripe;
    stripe += round_up(touched - stripe, step);
  }
  return no_stripe;
}

Range stretch_of(const std::vector<Portion>& portions) {
  Range stretch{Layout::max_bytes, 0};
  for (const Portion& portion : portions) {
    if (portion.size() == 0) continue;
    stretch = {std::min(stretch.begin, portion.offset()),
               std::max(stretch.end, portion.layout->offset_of(portion.visible.end - 1) + 1)};
  }
  return {std::min(stretch.begin, stretch.end), stretch.end};
}

bool is_sparse(const std::vector<Portion>& portions, Range stretch) {
  std::uint64_t cost_bytes = 0;
  for (const auto& [layout, visible] : portions) {
    for (std::uint64_t at = visible.begin; at < visible.end; at += layout->run_at(at)) {
      cost_bytes += request_cost_bytes + std::min(layout->run_at(at), visible.end - at) / 2;
      if (cost_bytes > request_cost_bytes + (stretch.end - stretch.begin) * 5 / 8) return false;
    }
  }
  return true;
}

}  // namespace

Portion Portion::in_stripe(std::uint64_t stripe) const {
  const auto before = [&](std::uint64_t offset) {
    return std::clamp(layout->visible_before(offset), visible.begin, visible.end);
  };
  return {layout, {before(stripe * stripe_bytes), before((stripe + 1) * stripe_bytes)}};
}

Stripes::Stripes(const Group& group, const Layout& own, std::string_view use, const std::string& path)
    : group_(group), id_(group.team().ledger.calls()) {
  require_one_file(use, path);
  const std::vector<std::uint64_t> description = own.describe();
  const auto descriptions = group.borrow_all_gather(description);
  for (Rank rank = 0; rank < group.size(); ++rank) layouts_.push_back(Layout::described(descriptions[rank]));
}

void Stripes::disagree(Rank other, const std::string& how) const {
  const auto& team = group_.team();
  team.engine->fail_gang(
      fmt::format("ranks {} and {} disagree on a file: {}", team.gang_rank(0), team.gang_rank(other), how));
}

/// Paths may be spelled differently, and one path may lead through different links on different machines.
void Stripes::require_one_file(std::string_view use, const std::string& path) const {
  const auto& team = group_.team();
  std::error_code unresolved;
  const auto resolved =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, unresolved), unresolved);
  const auto uses = all_gather_values(group_, std::string(use));
  const auto paths = all_gather_values(group_, path);
  const auto files = all_gather_values(group_, unresolved ? path : resolved.string());
  for (Rank rank = 1; rank < group_.size(); ++rank) {
    if (uses[rank] == uses[0] && (paths[rank] == paths[0] || files[rank] == files[0])) continue;
    disagree(
        rank,
        fmt::format(
            "rank {} {} {}, and rank {} {} {}; for a file of its own, a rank uses a ViewReader or ViewWriter",
            team.gang_rank(0), uses[0], quote(paths[0]), team.gang_rank(rank), uses[rank],
            quote(paths[rank])));
  }
}

void Stripes::for_each_round(Range visible, const std::function<void(const Round&)>& play) const {
  const Rank ranks = group_.size();
  struct Wish {
    std::uint64_t id;
    Range visible;
  };
  const Wish own{id_, visible};
  std::vector<Wish> wishes(ranks);
  group_.all_gather(one(own), wishes);
  std::vector<Portion> portions(ranks);
  for (Rank rank = 0; rank < ranks; ++rank) {
    if (wishes[rank].id != wishes[0].id) disagree(rank, "they are not at the same reader or writer");
    portions[rank] = {&layouts_[rank], wishes[rank].visible};
  }

  Round round{.served = portions, .own = std::vector<Range>(ranks)};
  std::vector<std::uint64_t> stripes(ranks);
  for (std::uint64_t stripe = group_.rank();; stripe += ranks) {
    stripe = first_touched(portions, stripe, ranks);
    group_.all_gather(one(stripe), stripes);
    if (std::ranges::min(stripes) == no_stripe) return;
    for (Rank rank = 0; rank < ranks; ++rank) {
      round.served[rank] = portions[rank].in_stripe(stripe);
      round.own[rank] = portions[group_.rank()].in_stripe(stripes[rank]).visible;
    }
    round.stretch = stretch_of(round.served);
    round.sparse = is_sparse(round.served, round.stretch);
    play(round);
  }
}

}  // namespace shoal::collective_io
