#include "placement/ranking.hpp"

#include <algorithm>
#include <utility>

namespace shoal::placement {

void Ranking::Run::gather_shapes() {
  ShapeMask all = 0;
  for (const Entry& entry : entries) all |= entry.shapes;
  shapes = all;
}

/// The last run whose floor is at most the rank.
inline Ranking::Run* Ranking::run_for(Rank rank) {
  Run* run = runs_.data();
  for (std::size_t rest = runs_.size(); rest > 1; rest -= rest / 2) {
    run += static_cast<std::size_t>(run[rest / 2].floor <= rank) * (rest / 2);
  }
  return run;
}

void Ranking::prefetch_around(Rank rank) const {
  const auto& entries = const_cast<Ranking*>(this)->run_for(rank)->entries;
  if (entries.size() > 1) prefetch(entries.data(), entries.size() * sizeof(Entry));
}

void Ranking::update(Contender& contender, Rank rank, ShapeMask shapes, Lead lead) {
  const Contender old = std::exchange(contender, {rank, shapes});
  if (old.shapes == shapes && (old.rank == rank || shapes == 0)) return;

  if (old.shapes == shapes && runs_.size() == 1 && runs_[0].entries.size() == 1) {
    runs_[0].entries[0] = {rank, shapes, &contender, lead};
    return;
  }
  if (old.shapes != 0) {
    // Equal ranks may lie on both sides of a floor.
    Run* run = run_for(old.rank) + 1;
    Entry* entry = nullptr;
    do {
      entry = std::ranges::find((--run)->entries, &contender, &Entry::contender);
    } while (entry == run->entries.end());

    if (shapes == old.shapes && run == run_for(rank)) {
      const Entry* const first = run->entries.begin();
      const Entry* const last = run->entries.end() - 1;
      for (; entry != last && entry[1].rank < rank; ++entry) entry[0] = entry[1];
      for (; entry != first && entry[-1].rank > rank; --entry) entry[0] = entry[-1];
      *entry = {rank, shapes, &contender, lead};
      return;
    }
    erase(run, entry);
  }
  if (shapes != 0) insert({rank, shapes, &contender, lead});

  shapes_ |= shapes;
  if ((old.shapes & ~shapes) != 0) {
    shapes_ = 0;
    for (const Run& run : runs_) shapes_ |= run.shapes;
  }
}

void Ranking::insert(const Entry& entry) {
  Run* const run = run_for(entry.rank);
  auto& entries = run->entries;
  entries.push_back(entry);
  const Entry* const first = entries.begin();
  Entry* place = entries.end() - 1;
  for (; place != first && place[-1].rank > entry.rank; --place) place[0] = place[-1];
  *place = entry;
  run->shapes |= entry.shapes;
  if (entries.size() < longest_run) return;

  auto* const middle = entries.begin() + longest_run / 2;
  Run upper{.floor = middle->rank};
  upper.entries.reserve(longest_run);
  upper.entries.assign(middle, entries.end());
  entries.erase(middle, entries.end());
  run->gather_shapes();
  upper.gather_shapes();
  runs_.insert(run + 1, std::move(upper));
}

void Ranking::erase(Run* run, Entry* entry) {
  std::copy(entry + 1, run->entries.end(), entry);
  run->entries.pop_back();
  run->gather_shapes();
  if (runs_.size() == 1) return;

  Run* const lower = run == runs_.begin() ? run : run - 1;
  Run* const upper = lower + 1;
  if (!run->entries.empty() && lower->entries.size() + upper->entries.size() > longest_run / 2) return;
  lower->entries.insert(lower->entries.end(), upper->entries.begin(), upper->entries.end());
  lower->shapes |= upper->shapes;
  runs_.erase(upper);
}

}  // namespace shoal::placement
