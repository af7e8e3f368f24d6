#include "groups/wait_graph.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "groups/agreement.hpp"

namespace shoal::groups {
namespace {

constexpr std::size_t max_described_ranks = 12;

std::string describe_wait(Rank rank, const Header& report) {
  const auto awaited = report.awaited_rank();
  return fmt::format("rank {} waits for {} in {}{}", rank,
                     awaited == any_rank ? "any rank" : fmt::format("rank {}", awaited),
                     describe_call(report),
                     report.context == 0 ? "" : fmt::format(" of subgroup {}", report.context));
}

}  // namespace

WaitGraph::WaitGraph(Rank rank, Rank size)
    : rank_(rank),
      size_(size),
      tallies_(std::make_unique_for_overwrite<Tally[]>(size_ * size_)),  // NOLINT(modernize-avoid-c-arrays)
      reports_(size),
      reported_(size),
      reached_(size) {
  involved_.reserve(size);
  unheard_.reserve(size);
}

std::span<WaitGraph::Tally> WaitGraph::note(Rank rank, const Header& report) {
  reports_[rank] = report;
  reported_[rank] = true;
  return tallies_of(rank);
}

void WaitGraph::forget_reports() { reported_.assign(size_, false); }

bool WaitGraph::search() {
  unheard_.clear();
  involved_.assign(1, rank_);
  reached_.assign(size_, false);
  reached_[rank_] = true;
  for (std::size_t next = 0; next < involved_.size();) {
    const auto waiting = involved_[next++];
    for (Rank other = 0; other < size_; ++other) {
      const auto heard = tallies_of(waiting)[other].heard;
      if (heard == not_awaited) continue;
      if (other < rank_ || (reported_[other] && tallies_of(other)[waiting].sent != heard)) {
        unheard_.clear();
        return false;
      }
      if (!reached_[other]) (reported_[other] ? involved_ : unheard_).push_back(other);
      reached_[other] = true;
    }
  }
  return unheard_.empty();
}

std::string WaitGraph::describe_deadlock() const {
  auto ranks = involved_;
  std::ranges::sort(ranks);
  std::string text = "deadlock: ";
  for (const auto rank : std::span(ranks).first(std::min(ranks.size(), max_described_ranks)))
    text += (rank == rank_ ? "" : "; ") + describe_wait(rank, reports_[rank]);
  if (ranks.size() > max_described_ranks)
    text += fmt::format("; and so do {} more", ranks.size() - max_described_ranks);
  const auto sends = [&](Rank rank) { return reports_[rank].signature.kind == GroupCall::Kind::send; };
  if (std::ranges::any_of(ranks, sends)) text += "; a send may wait for its receive, so start that first";
  return text;
}

}  // namespace shoal::groups
