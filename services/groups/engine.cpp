#include "groups/engine.hpp"

#include <sched.h>

#include <algorithm>

#include "base/error.hpp"
#include "groups/schedule.hpp"

namespace shoal::groups {
namespace {

/// Ranks that keep each other busy must still notice that a third has died.
constexpr std::uint64_t transfers_between_checks = 1024;

std::vector<Link*> links_of(const std::vector<Connection>& connections) {
  std::vector<Link*> links(connections.size());
  std::ranges::transform(connections, links.begin(), [](auto& connection) { return connection.link.get(); });
  return links;
}

}  // namespace

Engine::Engine(Parts parts)
    : room_(parts.rank, static_cast<Rank>(parts.connections.size()), parts.pool),
      waiter_(links_of(parts.connections), parts.pool->memory().asleep(), parts.crowded),
      polls_sockets_(parts.polls_sockets) {
  room_.senders_can_help = !parts.crowded;
  room_.many_neighbors =
      std::ranges::count_if(parts.connections, [](auto& way) { return way.mapping != nullptr; }) > 1;
  for (auto& connection : parts.connections)
    peers_.push_back(std::make_unique<Peer>(room_, static_cast<Rank>(peers_.size()), std::move(connection)));
}

Engine::~Engine() {
  if (!ended()) end(std::make_exception_ptr(Error(Fault::failed, "it dropped its group")));
}

void Engine::post(Transfer& transfer) {
  if (++transfers_ % transfers_between_checks == 0) waiter_.check_sockets();
  transfer.probed = false;
  if (transfer.sends()) return peer(transfer.peer).send(transfer);

  transfer.state = Transfer::State::waiting;
  transfer.order = ++room_.receives_posted;
  if (transfer.peer != any_rank) return peer(transfer.peer).receive(transfer);
  // Each search starts at another rank, so that none is starved.
  for (std::size_t i = 0; i < peers_.size(); ++i) {
    if (peers_[(transfer.order + i) % peers_.size()]->receive_early(transfer)) return;
  }
  room_.from_anyone.push(transfer);
}

void Engine::check_early(std::uint32_t context, Tag call) const {
  if (room_.early_collectives == 0) return;
  for (const auto& other : peers_) other->check_early(context, call);
}

void Engine::adopt(Schedule& schedule) {
  unfinished_.push(schedule);
  waiter_.reset();
}

bool Engine::progress() {
  if (polls_sockets_) waiter_.check_sockets();
  bool moved = false;
  for (const auto& other : peers_) moved |= other->poll();
  for (auto* schedule = unfinished_.front(); schedule != nullptr; schedule = schedule->next) {
    moved |= schedule->advance();
    if (schedule->idle()) forget(*schedule);
  }
  if (moved) waiter_.reset();
  return moved;
}

void Engine::step(bool may_sleep) {
  if (progress() || waiter_.pause()) return;
  if (waiter_.stalled()) look_for_disagreement();
  if (may_sleep) {
    waiter_.sleep([&] { return progress(); });
  } else {
    ::sched_yield();
  }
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

void Engine::leave() {
  guarded([&] {
    if (!unfinished_.empty()) {
      fail(Fault::failed,
           "rank {} left before its {} had ended; first wait for each request, and release what is borrowed",
           room_.rank, describe(unfinished_.front()->signature()));
    }
    for (const auto& other : peers_) other->say_farewell();
    const auto sending = [](const auto& other) {
      return other->link().sending() && other->link().end().empty();
    };
    while (room_.departures < peers_.size() || std::ranges::any_of(peers_, sending)) step(true);
    for (const auto& other : peers_) other->require_all_received();
  });
  close(std::make_exception_ptr(Error(Fault::invalid, fmt::format("rank {} has left its gang", room_.rank))));
}

void Engine::end(const std::exception_ptr& cause) noexcept {
  if (ended()) return;
  auto culprit = room_.rank;
  auto reason = fmt::format("rank {} failed", culprit);
  try {
    std::rethrow_exception(cause);
  } catch (const RankLost& lost) {
    culprit = lost.rank();
    reason = lost.what();
  } catch (const std::exception& error) {
    reason += fmt::format(": {}", error.what());
  } catch (...) {  // NOLINT(bugprone-empty-catch): it has no message to add.
  }
  reason.resize(std::min(reason.size(), max_reason_bytes));
  for (const auto& other : peers_) other->say_failure(culprit, reason);
  close(cause);
}

void Engine::close(const std::exception_ptr& ending) {
  ending_ = ending;
  for (const auto& other : peers_) other->link().close();
}

}  // namespace shoal::groups
