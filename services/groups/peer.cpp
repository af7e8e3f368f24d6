#include "groups/peer.hpp"

#include <sys/uio.h>

#include "base/error.hpp"

namespace shoal::groups {
namespace {

using Says = Header::Kind;

constexpr std::uint64_t credit_unit_bytes = 64;

/// Up to here, copying a pool buffer twice is quicker than waiting to have it back.
constexpr std::uint64_t max_copied_pool_bytes = 2 * kib;
/// Up to here, two copies through the ring are quicker than one by the kernel.
constexpr std::uint64_t max_shared_eager_bytes = 16 * kib;

constexpr std::uint64_t credit_for(std::uint64_t bytes) {
  return divide_up(sizeof(Early) + bytes, credit_unit_bytes);
}

}  // namespace

Peer::Peer(Mailroom& room, Rank rank, Connection connection)
    : room_(room),
      rank_(rank),
      connection_(std::move(connection)),
      eager_bytes_(std::min(room.window_bytes / 4, connection_.pool.empty() ? mib : max_shared_eager_bytes)),
      credit_(room.window_bytes / credit_unit_bytes) {}

void Peer::post(Outgoing& frame, Says kind, const Region& payload) {
  frame.header.kind = kind;
  frame.header.credit = static_cast<std::uint16_t>(std::exchange(credit_owed_, 0));
  frame.payload = payload;
  link().send(frame);
}

bool Peer::post_notice(Outgoing& frame, Says kind, const Header& about) {
  if (frame.queued || said_farewell_) return false;
  frame.header = about;
  post(frame, kind);
  return true;
}

bool Peer::spend_credit(std::uint64_t bytes) {
  const auto cost = credit_for(bytes);
  while (credit_ < cost) {
    if (!link().receive(*this)) return false;
  }
  credit_ -= cost;
  return true;
}

void Peer::earn_credit(const Header& message) {
  credit_owed_ += credit_for(message.bytes);
  if (credit_owed_ * credit_unit_bytes >= room_.window_bytes / 2) post_notice(credit_frame_, Says::credit);
}

void Peer::send(Transfer& transfer) {
  const auto& data = transfer.region;
  auto& header = transfer.frame.header;
  const bool near = !connection_.pool.empty();
  const auto in_pool =
      near && data.bytes > max_copied_pool_bytes ? room_.pool->offset_of(data) : std::nullopt;
  const bool eager = !in_pool && data.bytes <= eager_bytes_ && spend_credit(data.bytes);
  if (left_) fail_left(transfer);
  if (!near) room_.traffic.network_bytes += data.bytes;

  if (eager) {
    ++room_.traffic.eager_messages;
    transfer.state = Transfer::State::done;
    if (data.bytes > sizeof header.words) return post(transfer.frame, Says::eager, data);
    data.read(0, header.tiny_bytes());
    return post(transfer.frame, Says::tiny);
  }
  ++room_.traffic.rendezvous_messages;
  using enum Header::Source;
  header.source = in_pool ? pool : near && data.layout == nullptr ? process : nowhere;
  header.words = {++offers_, in_pool.value_or(near ? reinterpret_cast<std::uintptr_t>(data.base) : 0)};
  transfer.state = in_pool ? Transfer::State::lent : Transfer::State::waiting;
  offered_.push(transfer);
  post(transfer.frame, Says::offer);
}

void Peer::receive(Transfer& transfer) {
  if (receive_early(transfer)) return;
  if (left_) fail_left(transfer);
  posted_.push(transfer);
}

bool Peer::receive_early(Transfer& transfer) {
  auto* early = early_.take([&](const Early& waiting) { return transfer.matches(waiting.header); });
  if (early == nullptr) return false;
  if (early->header.signature.collective()) --room_.early_collectives;
  if (early == filling_early_) {
    early->claimant = &transfer;
  } else {
    deliver_early(*early, transfer);
  }
  return true;
}

void Peer::deliver_early(Early& early, Transfer& transfer) {
  accept(transfer, early.header);
  if (early.header.kind == Says::eager) {
    transfer.region.write(0, {early.payload().base, early.header.bytes});
    transfer.state = Transfer::State::done;
  }
  room_.store.give_back(early);
}

void Peer::release(Transfer& transfer) {
  transfer.state = Transfer::State::done;
  post(transfer.frame, Says::taken);
}

std::optional<Region> Peer::on_header(const Header& header) {
  credit_ += header.credit;
  switch (header.kind) {
    case Says::tiny:
    case Says::eager:
    case Says::offer:
      return on_message(header);
    case Says::pull: {
      auto& transfer = take_offered(header);
      post(transfer.frame, Says::data, transfer.region);
      break;
    }
    case Says::data:
      filling_ = pulled_.take([](const Transfer&) { return true; });
      if (filling_ == nullptr)
        fail(Fault::failed, "rank {} sent data that rank {} did not ask for", rank_, room_.rank);
      return filling_->region.part(0, filling_->receipt.bytes);
    case Says::taken:
      take_offered(header);
      break;
    case Says::credit:
      break;
    case Says::probe:
      probe_ = header;
      break;
    case Says::passed:
      on_passed(header);
      break;
    case Says::farewell:
      on_farewell();
      break;
    case Says::failure:
      culprit_ = static_cast<Rank>(header.tag);
      reason_.resize(header.bytes);
      return Region::of(reason_.data(), reason_.size());
  }
  return {};
}

void Peer::on_payload() {
  if (auto* transfer = std::exchange(filling_, nullptr)) {
    transfer->state = Transfer::State::done;
  } else if (auto* early = std::exchange(filling_early_, nullptr)) {
    if (early->claimant != nullptr) deliver_early(*early, *early->claimant);
  } else {
    throw RankLost(culprit_, reason_);
  }
}

std::optional<Region> Peer::on_message(const Header& message) {
  const bool bytes_follow = message.kind == Says::eager;
  if (auto* transfer = take_posted(message)) {
    accept(*transfer, message);
    if (!bytes_follow) return {};
    filling_ = transfer;
    return transfer->region.part(0, message.bytes);
  }
  if (message.signature.collective()) {
    room_.agreement.judge(rank_, message);
    ++room_.early_collectives;
  }
  auto& early = room_.store.take(message);
  early_.push(early);
  if (!bytes_follow) return {};
  filling_early_ = &early;
  return early.payload();
}

Transfer* Peer::take_posted(const Header& message) {
  const auto matches = [&](const Transfer& transfer) { return transfer.matches(message); };
  if (const auto* open = room_.from_anyone.find(matches)) {
    const auto* named = posted_.find(matches);
    if (named == nullptr || open->order < named->order) return room_.from_anyone.take(matches);
  }
  return posted_.take(matches);
}

void Peer::accept(Transfer& transfer, const Header& message) {
  check_fit(transfer, message);
  transfer.receipt = {rank_, message.tag, message.bytes};
  const bool in_place = message.kind == Says::offer && message.source == Header::Source::pool;
  if (transfer.role == Transfer::Role::borrow_any && !in_place) {
    transfer.landing = room_.pool->allocate(message.bytes);
    transfer.region = Region::of(transfer.landing.get(), message.bytes);
  }
  transfer.view = transfer.region.base;
  if (message.kind == Says::offer) return accept_offer(transfer, message);
  earn_credit(message);
  if (message.kind == Says::tiny) {
    transfer.region.write(0, message.tiny_bytes());
    transfer.state = Transfer::State::done;
  }
}

void Peer::accept_offer(Transfer& transfer, const Header& offer) {
  transfer.frame.header.words = offer.words;
  if (offer.source == Header::Source::pool) {
    const auto pool = connection_.pool;
    if (offer.address() > pool.size() || offer.bytes > pool.size() - offer.address())
      fail(Fault::failed, "rank {} sent a buffer that reaches past the end of its pool", rank_);
    const auto lent = pool.subspan(offer.address(), offer.bytes);
    if (transfer.role != Transfer::Role::receive) {
      room_.traffic.borrowed_bytes += lent.size();
      transfer.view = lent.data();
      transfer.state = Transfer::State::held;
      return;
    }
    transfer.region.write(0, lent);
    return release(transfer);
  }
  if (offer.source == Header::Source::process &&
      read_process(transfer.region.part(0, offer.bytes), offer.address()))
    return release(transfer);
  pulled_.push(transfer);
  post(transfer.frame, Says::pull);
}

/// The kernel looks the pages up for each call, so it does not matter what the address has held before.
bool Peer::read_process(const Region& into, std::uint64_t address) {
  if (connection_.process == 0 || into.layout != nullptr) return false;
  for (std::uint64_t done = 0; done < into.bytes;) {
    const iovec local{into.base + done, into.bytes - done};
    const iovec remote{reinterpret_cast<void*>(address + done),
                       local.iov_len};  // NOLINT(performance-no-int-to-ptr)
    const auto count = ::process_vm_readv(connection_.process, &local, 1, &remote, 1, 0);
    if (count <= 0) {
      // Many systems forbid it. The ring always works.
      connection_.process = 0;
      return false;
    }
    done += count;
  }
  return true;
}

Transfer& Peer::take_offered(const Header& answer) {
  auto* transfer =
      offered_.take([&](const Transfer& sent) { return sent.frame.header.token() == answer.token(); });
  if (transfer == nullptr)
    fail(Fault::failed, "rank {} answered a message that rank {} did not send", rank_, room_.rank);
  transfer->state = Transfer::State::done;
  return *transfer;
}

}  // namespace shoal::groups
