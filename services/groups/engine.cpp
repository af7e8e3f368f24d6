#include "groups/engine.hpp"

#include <sched.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"

namespace shoal::groups {
namespace {

/// Ranks that keep each other busy must still notice that a third has died.
constexpr std::uint64_t transfers_between_checks = 1024;

/// With more, asking which have news is cheaper than trying each.
constexpr std::ptrdiff_t max_tried_sockets = 2;

}  // namespace

Engine::Engine(Parts parts)
    : room_(parts.rank, static_cast<Rank>(parts.connections.size()), parts.pool),
      doorbell_(parts.pool->memory().doorbell()),
      waiter_(static_cast<Rank>(parts.connections.size()), parts.pool->memory().asleep(), parts.crowding),
      awaits_events_(std::ranges::count_if(parts.connections, [](auto& way) { return way.pool.empty(); }) >
                     max_tried_sockets) {
  room_.senders_can_help = parts.crowding == Crowding::none;
  room_.many_neighbors =
      std::ranges::count_if(parts.connections, [](auto& way) { return way.mapping != nullptr; }) > 1;
  for (auto& connection : parts.connections)
    peers_.push_back(std::make_unique<Peer>(room_, static_cast<Rank>(peers_.size()), std::move(connection)));
  for (const auto& other : peers_) {
    const bool distant = other->pool().empty();
    waiter_.watch(other->link(), distant);
    if (distant && awaits_events_) continue;
    (doorbell_.in_use() && !distant ? neighbors_ : always_polled_).push_back(other.get());
  }
  rung_.resize(divide_up(neighbors_.size(), Doorbell::word_bits));
  // So that no bit, however it was set, points outside.
  neighbors_.resize(rung_.size() * Doorbell::word_bits, &peer(room_.rank));
}

Engine::~Engine() {
  if (!ended()) end(std::make_exception_ptr(Error(Fault::failed, "it dropped its group")));
}

Activity Engine::activity() const {
  return {.collectives = room_.collectives,
          .messages = room_.traffic.eager_messages + room_.traffic.rendezvous_messages,
          .shared_bytes = room_.shared_bytes,
          .network_bytes = room_.traffic.network_bytes,
          .waited = waiter_.waited()};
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
  room_.from_anyone.insert(transfer);
}

void Engine::check_early(std::uint32_t context, Tag call) const {
  const auto channel = Header::channel_of(context, true);
  for (Rank from = 0; !room_.early.empty();) {
    const auto* early = room_.early.first_from(std::tuple(channel, call, from, std::uint64_t{0}));
    if (early == nullptr || early->header.channel() != channel || early->header.tag != call) return;
    room_.agreement.judge(early->from, early->header);
    from = early->from + 1;
  }
}

void Engine::adopt(Schedule& schedule) {
  schedule.adoption = ++adoptions_;
  unfinished_.insert(schedule);
  put_aside(schedule);
  waiter_.reset();
  stalls_ = 0;
}

void Engine::put_aside(Schedule& schedule) {
  if (schedule.running()) schedule.queue = &woken_;
  if (schedule.idle()) unfinished_.remove(schedule);
}

bool Engine::poll_ringing() {
  bool moved = false;
  for (std::size_t word = 0; word < rung_.size(); ++word) {
    rung_[word] |= doorbell_.take(word);
    for (auto left = rung_[word]; left != 0; left &= left - 1) {
      const auto bit = std::countr_zero(left);
      if (neighbors_[word * Doorbell::word_bits + bit]->poll()) {
        moved = true;
      } else {
        rung_[word] &= ~(std::uint64_t{1} << bit);
      }
    }
  }
  return moved;
}

bool Engine::progress() {
  bool moved = !rung_.empty() && poll_ringing();
  if (awaits_events_) {
    waiter_.check_sockets();
    moved |= waiter_.poll_stirred([this](Rank rank) { return peer(rank).poll(); });
  }
  for (auto* other : always_polled_) moved |= other->poll();
  while (auto* alarm = woken_.pop()) {
    auto& schedule = static_cast<Schedule&>(*alarm);
    moved |= schedule.advance();
    put_aside(schedule);
  }
  if (moved) waiter_.reset();
  return moved;
}

void Engine::step() {
  if (!progress() && !waiter_.pause()) {
    look_for_faults(nullptr);
    ::sched_yield();
  }
  // The rank may work until its next call.
  waiter_.stop_clock();
}

void Engine::step_blocked(const Schedule* call) {
  if (progress() || waiter_.pause()) return;
  look_for_faults(call);
  waiter_.sleep([&] { return progress(); });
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
    while (room_.departures < peers_.size() || std::ranges::any_of(peers_, sending)) step_blocked(nullptr);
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

void Engine::fail_gang(const std::string& message) {
  end(std::make_exception_ptr(Error(Fault::failed, message)));
  std::rethrow_exception(ending_);
}

void Engine::close(const std::exception_ptr& ending) {
  ending_ = ending;
  for (const auto& other : peers_) other->link().close();
}

}  // namespace shoal::groups
