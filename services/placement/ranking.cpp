#include "placement/ranking.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "placement/vectors.hpp"

namespace shoal::placement {
namespace {

/// The least of `key - from`, as an unsigned number, where the shapes meet both masks.
SHOAL_WIDE_VECTORS std::uint64_t least_distance(std::span<const RankLine> lines, ShapeMask bits,
                                                ShapeMask pages, std::uint64_t from) {
  // Vectors compare as signed numbers, so the top bit is flipped meanwhile.
  constexpr std::uint64_t top = std::uint64_t{1} << 63;
  Signed4 least = Signed4{} + std::numeric_limits<std::int64_t>::max();
#pragma GCC unroll 2
  for (const RankLine& line : lines) {
    const Unsigned4 shapes = reinterpret_cast<const Unsigned4&>(line.shapes);
    const auto distance = Signed4(reinterpret_cast<const Unsigned4&>(line.keys) + (top - from));
    const Signed4 unwanted = ((shapes & bits) == 0) | ((shapes & pages) == 0);
    least = (~unwanted & (distance < least)) < 0 ? distance : least;
  }
  const std::int64_t low = std::min<std::int64_t>(least[0], least[1]);
  const std::int64_t high = std::min<std::int64_t>(least[2], least[3]);
  return static_cast<std::uint64_t>(std::min(low, high)) ^ top;
}

SHOAL_WIDE_VECTORS ShapeMask all_shapes(std::span<const RankLine> lines) {
  Unsigned4 all{};
  for (const RankLine& line : lines) all |= reinterpret_cast<const Unsigned4&>(line.shapes);
  return all[0] | all[1] | all[2] | all[3];
}

}  // namespace

Ranking::Key Ranking::Run::search(const ShapeSet& wanted, Key from) const {
  for (;; ++from) {
    const Key distance = least_distance(lines_, wanted.on_any_page(), wanted.pages(), from);
    if (distance >> 63 != 0) return no_key;
    if (from == 0) {
      searched_ = wanted.on_any_page() | wanted.pages();
      found_ = distance;
    }
    from += distance;
    if (is_wanted(wanted, from)) return from;
  }
}

void Ranking::Run::add(Contender& contender) {
  const std::size_t position = members_.size();
  if (position % lanes == 0) lines_.emplace_back();
  members_.push_back(&contender);
  contender.position = static_cast<std::uint8_t>(position);
  set_rank(position, contender.rank);
  shapes_ |= shapes_at(position) = contender.shapes;
}

void Ranking::Run::remove(std::size_t position) {
  const std::size_t last = members_.size() - 1;
  members_[position] = members_[last];
  members_[position]->position = static_cast<std::uint8_t>(position);
  set_rank(position, lines_.back().keys[last % lanes] >> position_bits);
  shapes_at(position) = shapes_at(last);
  shapes_at(last) = 0;
  members_.pop_back();
  if (last % lanes == 0) lines_.pop_back();
  shapes_ = all_shapes(lines_);
}

void Ranking::Run::clear() {
  searched_ = shapes_ = 0;
  lines_.clear();
  members_.clear();
}

/// The last run whose floor is at most the rank.
inline Ranking::Run* Ranking::run_for(Rank rank) {
  Run* run = runs_->data();
  for (std::size_t rest = runs_->size(); rest > 1; rest -= rest / 2) {
    run += static_cast<std::size_t>(run[rest / 2].floor() <= rank) * (rest / 2);
  }
  return run;
}

inline Ranking::Run* Ranking::run_of(const Contender& contender) {
  // Equal ranks may lie on both sides of a floor.
  for (Run* run = run_for(contender.rank);; --run) {
    if (run->floor() < contender.rank) return run;
    const auto members = run->members();
    if (contender.position < members.size() && members[contender.position] == &contender) return run;
  }
}

void Ranking::update(Contender& contender, Rank rank, ShapeMask shapes) {
  if (contender.shapes != 0) {
    sole_ = nullptr;
    if (runs_ != nullptr) erase(run_of(contender), contender.position);
  }
  contender.rank = rank;
  contender.shapes = shapes;
  if (shapes != 0 && runs_ == nullptr && sole_ == nullptr) {
    sole_ = &contender;
  } else if (shapes != 0) {
    if (runs_ == nullptr) {
      runs_ = make_dense<Runs>();
      runs_->emplace_back();
      insert(*std::exchange(sole_, nullptr));
    }
    insert(contender);
  } else if (runs_ != nullptr && runs_->size() == 1 && runs_->front().members().size() == 1) {
    sole_ = runs_->front().members()[0];
    runs_.reset();
  }

  shapes_ = sole_ != nullptr ? sole_->shapes : 0;
  if (runs_ == nullptr) return;
  for (const Run& run : *runs_) shapes_ |= run.shapes();
}

void Ranking::move(Contender& contender, Rank rank) {
  Run* const run = run_of(contender);
  contender.rank = rank;
  if (run == run_for(rank)) return run->set_rank(contender.position, rank);
  erase(run, contender.position);
  insert(contender);
}

void Ranking::insert(Contender& contender) {
  Run* const run = run_for(contender.rank);
  run->add(contender);
  if (run->members().size() < longest_run) return;

  std::vector<Contender*> members(run->members().begin(), run->members().end());
  const auto middle = members.begin() + longest_run / 2;
  std::ranges::nth_element(members, middle, {}, &Contender::rank);
  run->clear();
  Run upper((*middle)->rank);
  for (auto next = members.begin(); next != members.end(); ++next) (next < middle ? *run : upper).add(**next);
  runs_->insert(run + 1, std::move(upper));
}

void Ranking::erase(Run* run, std::size_t position) {
  run->remove(position);
  if (runs_->size() == 1) return;

  Run* const lower = run == runs_->begin() ? run : run - 1;
  Run* const upper = lower + 1;
  if (!run->members().empty() && lower->members().size() + upper->members().size() > longest_run / 2) return;
  for (Contender* const moved : upper->members()) lower->add(*moved);
  runs_->erase(upper);
}

}  // namespace shoal::placement
