#include "groups/schedule.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "groups/team.hpp"

namespace shoal::groups {

void Schedule::begin(const Signature& signature, Tag tag, const Reduction* reduction,
                     std::uint64_t element_bytes) {
  signature_ = signature;
  tag_ = tag;
  if (reduction != nullptr) combine_ = reduction->combine;
  element_bytes_ = element_bytes;
  steps_.clear();
  transfers_.clear();
  parts_.clear();
}

char* Schedule::scratch(std::uint64_t bytes) {
  if (bytes > scratch_bytes_) {
    scratch_.reset();
    scratch_bytes_ = 0;
    scratch_ = team_.engine->room().pool->allocate(bytes);
    scratch_bytes_ = bytes;
  }
  return scratch_.get();
}

Schedule::TransferId Schedule::add_transfer(Transfer::Role role, Rank peer, const Region& region) {
  const auto id = static_cast<TransferId>(transfers_.size());
  auto& transfer = transfers_.emplace_back(role, peer == any_rank ? peer : team_.gang_rank(peer), region);
  transfer.element_bytes = element_bytes_;
  // The other loans return at once, and let their ranks work on what they have.
  transfer.attended = signature_.borrowing ? signature_.kind == GroupCall::Kind::broadcast : !owner_;
  transfer.frame.alarm = this;
  auto& header = transfer.frame.header;
  header.context = team_.context;
  header.bytes = region.bytes;
  header.signature = signature_;
  steps_.push_back({.kind = Step::Kind::post, .transfer = id});
  return id;
}

bool Schedule::send_for_result(Rank to, const Region& data) {
  const bool in_place = team_.engine->peer(team_.gang_rank(to)).lends(data);
  add_transfer(in_place ? Transfer::Role::send_for_result : Transfer::Role::send, to, data);
  return in_place;
}

void Schedule::answer(Operand borrowed, const Region& result) {
  send(team_.rank_of(transfers_[borrowed.borrow].peer), result);
  steps_.back().kind = Step::Kind::answer;
  steps_.back().left = borrowed;
}

void Schedule::combine(Operand left, Operand right, char* out, std::uint64_t bytes) {
  steps_.push_back({.kind = Step::Kind::combine, .left = left, .right = right, .out = out, .bytes = bytes});
}

void Schedule::copy(Operand from, const Region& to) {
  if (from.borrow == no_transfer && (from.address == to.base || to.bytes == 0)) return;
  steps_.push_back(
      {.kind = Step::Kind::copy, .uncached = to.uncached, .left = from, .out = to.base, .bytes = to.bytes});
}

void Schedule::pause() {
  steps_.push_back({.kind = Step::Kind::pause});
  for (const auto& part : parts_)
    steps_.push_back({.kind = Step::Kind::release, .transfer = part.operand.borrow});
}

void Schedule::keep_layout() {
  for (auto& transfer : transfers_) {
    if (transfer.region.layout == nullptr) continue;
    if (!layout_) layout_ = *transfer.region.layout;
    transfer.region.layout = &*layout_;
  }
}

void Schedule::prefer_copies() {
  for (auto& transfer : transfers_) transfer.rather_copied = true;
}

void Schedule::start() {
  auto& engine = *team_.engine;
  if (running() && !engine.ended())
    fail(Fault::invalid, "this {} is still running; wait for it before starting it again",
         describe(signature_));
  engine.guarded([&] {
    if (signature_.collective()) {
      ++engine.room().collectives;
      tag_ = team_.ledger.enter(signature_);
      engine.check_early(team_.context, tag_);
    }
    step_ = posted_ = settled_ = 0;
    run();
    if (!idle()) engine.adopt(*this);
  });
}

void Schedule::resume() {
  team_.engine->guarded([&] {
    run();
    team_.engine->put_aside(*this);
  });
}

void Schedule::run() {
  state_ = State::running;
  advance();
}

void Schedule::wait() {
  auto& engine = *team_.engine;
  engine.guarded([&] {
    while (running()) {
      if (engine.room().departures > 0) require_a_sender();
      engine.step_blocked(this);
    }
  });
}

bool Schedule::test() {
  team_.engine->guarded([&] {
    if (running()) team_.engine->step();
  });
  return !running();
}

/// A receive from any rank belongs to no peer, so none would find that it waits in vain.
void Schedule::require_a_sender() const {
  auto& engine = *team_.engine;
  if (signature_.kind != GroupCall::Kind::receive) return;
  const auto& own = transfers_.front();
  const auto may_send = [&](const Team::Member& member) {
    return member.gang_rank != engine.room().rank && !engine.peer(member.gang_rank).has_left();
  };
  if (engine.room().from_anyone.first_from(own.pattern()) != &own ||
      std::ranges::any_of(team_.members, may_send))
    return;
  // What it has sent to itself may still be on the way.
  if (engine.peer(engine.room().rank).poll()) return;
  fail(Fault::failed, "rank {} waits for a message from any rank, but all others have left",
       engine.room().rank);
}

bool Schedule::advance() {
  const auto before = step_;
  while (running() && take(steps_[step_])) {
    if (++step_ == steps_.size()) state_ = State::idle;
  }
  return step_ != before;
}

bool Schedule::take(const Step& step) {
  switch (step.kind) {
    case Step::Kind::post:
      post(transfers_[step.transfer]);
      return true;
    case Step::Kind::answer:
      answer_now(transfers_[step.left.borrow], transfers_[step.transfer]);
      return true;
    case Step::Kind::await:
      return transfers_[step.transfer].ready();
    case Step::Kind::await_all:
      while (settled_ < posted_ && transfers_[settled_].ready()) ++settled_;
      return settled_ == posted_;
    case Step::Kind::release:
      release(step.transfer);
      return true;
    case Step::Kind::combine:
    case Step::Kind::copy:
      if (!has(step.left) || !has(step.right)) return false;
      if (step.kind == Step::Kind::copy) {
        Region{.base = step.out, .uncached = step.uncached}.write(0, {address_of(step.left), step.bytes});
      } else {
        combine_now(step);
      }
      release(step.left.borrow);
      release(step.right.borrow);
      return true;
    case Step::Kind::pause:
      if (!std::ranges::all_of(transfers_, &Transfer::needs_no_help)) return false;
      state_ = State::paused;
      return true;
  }
  return false;
}

void Schedule::post(Transfer& transfer) {
  ++posted_;
  transfer.frame.header.tag = tag_;
  team_.engine->post(transfer);
}

/// Answers that go in place are written a block at a time, while the block is in the nearest cache.
void Schedule::combine_now(const Step& step) {
  const auto* first = &step + 1;
  const auto* last = first;
  while (last->kind == Step::Kind::answer) ++last;
  const auto block_bytes = first == last ? step.bytes : round_up(4 * kib, element_bytes_);
  for (std::uint64_t offset = 0; offset < step.bytes; offset += block_bytes) {
    const auto bytes = std::min(block_bytes, step.bytes - offset);
    combine_(address_of(step.left) + offset, address_of(step.right) + offset, step.out + offset,
             bytes / element_bytes_);
    for (const auto& answer : std::span(first, last)) {
      const auto& borrow = transfers_[answer.left.borrow];
      if (borrow.takes_result()) std::memcpy(borrow.view + offset, step.out + offset, bytes);
    }
  }
}

void Schedule::answer_now(Transfer& borrow, Transfer& send) {
  if (!borrow.takes_result()) return post(send);
  ++posted_;
  team_.engine->peer(borrow.peer).release(borrow);
}

void Schedule::release(TransferId id) {
  if (id == no_transfer) return;
  auto& borrow = transfers_[id];
  if (borrow.state == Transfer::State::held && !borrow.takes_result())
    team_.engine->peer(borrow.receipt.from).release(borrow);
}

bool Schedule::needs_others() const {
  return running() || !std::ranges::all_of(transfers_, &Transfer::ready);
}

bool Schedule::is_call(const Header& header) const {
  return signature_.collective() && header.context == team_.context && header.tag == tag_;
}

Receipt Schedule::receipt() const {
  if (signature_.kind != GroupCall::Kind::receive) return {};
  auto receipt = transfers_.front().receipt;
  const auto& members = team_.members;
  if (receipt.from >= members.size() || members[receipt.from].gang_rank != receipt.from)
    receipt.from = team_.rank_of(receipt.from);
  return receipt;
}

std::span<const char> Schedule::part(std::size_t index) const {
  const auto [operand, bytes] = parts_[index];
  return {address_of(operand),
          operand.borrow == no_transfer ? bytes : transfers_[operand.borrow].receipt.bytes};
}

}  // namespace shoal::groups
