// What a rank does when nothing moves: it finds out whether anything still can.
#include <algorithm>

#include "base/error.hpp"
#include "groups/engine.hpp"
#include "groups/team.hpp"

namespace shoal::groups {

void Engine::look_for_faults(const Schedule* blocking) {
  const bool stalled = waiter_.stalled();
  if (!stalled && (blocking == nullptr || !room_.news_of_waits)) return;
  // This comes first, and so do its frames, since a disagreement says more than the deadlock that it causes.
  look_for_disagreement();
  if (blocking == nullptr) return;
  if (stalled && ++stalls_ % room_.stalls_per_search == 0) {
    room_.waits.forget_reports();
    room_.news_of_waits = true;
  }
  if (room_.news_of_waits) look_for_deadlock(*blocking);
}

/// Ranks that disagree may all be waiting to receive, so that no message would ever show it.
void Engine::look_for_disagreement() {
  for (const auto& other : peers_) {
    const auto probe = other->check_probe();
    if (probe &&
        unfinished_.find([&](const Schedule& schedule) { return schedule.is_call(*probe); }) == nullptr)
      other->tell_passed(*probe);
    other->probe();
  }
}

void Engine::look_for_deadlock(const Schedule& blocking) {
  // A frame that is counted must be whole. Besides, it may be a report, whose place must stay as it is.
  if (std::ranges::any_of(peers_, [](const auto& other) { return other->link().in_transit(); })) return;
  room_.news_of_waits = false;

  const auto& awaited = *std::ranges::find_if_not(blocking.posted(), &Transfer::ready);
  auto report = awaited.frame.header;
  report.words = {awaited.peer, 0};
  const auto tallies = room_.waits.note(room_.rank, report);
  count_frames(tallies);
  for (const auto& other : peers_)
    other->answer_inquiry(report, Region::of(tallies.data(), tallies.size_bytes()));

  if (stalls_ < room_.stalls_per_search) return;
  if (room_.waits.search()) throw Error(Fault::failed, room_.waits.describe_deadlock());
  for (const auto rank : room_.waits.unheard()) peer(rank).inquire();
}

/// Every unfinished call counts, since each goes on while the rank waits for another.
void Engine::count_frames(std::span<WaitGraph::Tally> tallies) const {
  for (Rank rank = 0; rank < peers_.size(); ++rank)
    tallies[rank] = {peers_[rank]->frames_sent(), WaitGraph::not_awaited};
  const auto await = [&](Rank rank) { tallies[rank].heard = peers_[rank]->frames_heard(); };
  unfinished_.for_each([&](const Schedule& schedule) {
    for (const auto& transfer : schedule.posted()) {
      if (transfer.ready()) continue;
      if (transfer.peer != any_rank) {
        await(transfer.peer);
        continue;
      }
      for (const auto& member : schedule.team().members) {
        if (!peers_[member.gang_rank]->has_left()) await(member.gang_rank);
      }
    }
  });
}

}  // namespace shoal::groups
