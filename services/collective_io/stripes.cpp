#include "collective_io/stripes.hpp"

#include <algorithm>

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

Stripes::Stripes(const Group& group, const Layout& own) : group_(group) {
  const std::vector<std::uint64_t> description = own.describe();
  const auto descriptions = group.borrow_all_gather(description);
  for (Rank rank = 0; rank < group.size(); ++rank) layouts_.push_back(Layout::described(descriptions[rank]));
}

void Stripes::for_each_round(Range visible, const std::function<void(const Round&)>& play) const {
  const Rank ranks = group_.size();
  std::vector<Range> ranges(ranks);
  group_.all_gather(one(visible), ranges);
  std::vector<Portion> portions(ranks);
  for (Rank rank = 0; rank < ranks; ++rank) portions[rank] = {&layouts_[rank], ranges[rank]};

  Round round{.served = portions, .own = ranges};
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
