#include "groups/peer.hpp"

namespace shoal::groups {
namespace {

using Says = Header::Kind;

constexpr std::uint64_t credit_unit_bytes = 64;

/// Past this, asking for a message costs little beside copying it once more when it comes early.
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
  peer_credit_ += credit_owed_;
  frame.header.credit = static_cast<std::uint16_t>(std::exchange(credit_owed_, 0));
  frame.payload = payload;
  frame.past_caches &= kind == Says::data;
  if (frame.header.can_move_a_call()) ++frames_sent_;
  link().send(frame);
}

bool Peer::post_notice(Outgoing& frame, Says kind, const Header& about, const Region& payload) {
  if (frame.queued || said_farewell_) return false;
  frame.header = about;
  post(frame, kind, payload);
  return true;
}

bool Peer::spend_credit(std::uint64_t bytes) {
  const auto cost = credit_for(bytes);
  // To the end, since no event would tell of what it left in the link's buffer.
  for (bool reading = credit_ < cost; reading;) reading = link().receive(*this);
  if (credit_ < cost) return false;
  credit_ -= cost;
  return true;
}

void Peer::earn_credit(const Header& message) {
  credit_owed_ += credit_for(message.bytes);
  if (credit_owed_ * credit_unit_bytes >= room_.window_bytes / 2) post_notice(credit_frame_, Says::credit);
}

void Peer::send(Transfer& transfer) {
  const auto& data = transfer.region;
  const bool eager =
      data.bytes <= eager_bytes_ && (transfer.rather_copied || !lends(data)) && spend_credit(data.bytes);
  if (left_) fail_left(transfer);
  (connection_.pool.empty() ? room_.traffic.network_bytes : room_.shared_bytes) += data.bytes;
  if (!eager) return offer(transfer);

  ++room_.traffic.eager_messages;
  transfer.state = Transfer::State::done;
  auto& header = transfer.frame.header;
  if (data.bytes > sizeof header.words) return post(transfer.frame, Says::eager, data);
  data.read(0, header.tiny_bytes());
  post(transfer.frame, Says::tiny);
}

void Peer::receive(Transfer& transfer) {
  if (receive_early(transfer)) return;
  if (left_) fail_left(transfer);
  posted_.insert(transfer);
}

Early* Peer::take_early(const Transfer& receive) {
  const auto& wanted = receive.frame.header;
  constexpr std::uint64_t oldest = 0;
  auto* early = wanted.tag == any_tag
                    ? early_.first_from(std::tuple(wanted.channel(), oldest))
                    : room_.early.first_from(std::tuple(wanted.channel(), wanted.tag, rank_, oldest));
  if (early == nullptr || early->from != rank_ || !receive.matches(early->header)) return nullptr;
  room_.early.remove(*early);
  if (!wanted.signature.collective()) early_.remove(*early);
  return early;
}

bool Peer::receive_early(Transfer& transfer) {
  auto* early = room_.early.empty() ? nullptr : take_early(transfer);
  if (early == nullptr) return false;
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

std::optional<Region> Peer::on_header(const Header& header) {
  credit_ += header.credit;
  if (header.can_move_a_call()) ++frames_heard_;
  switch (header.kind) {
    case Says::tiny:
    case Says::eager:
      require_sound(header.bytes <= (header.kind == Says::tiny ? sizeof header.words : eager_bytes_),
                    "a message that is too long for its kind");
      require_sound(credit_for(header.bytes) <= peer_credit_, "more messages than it had granted room for");
      peer_credit_ -= credit_for(header.bytes);
      return on_message(header);
    case Says::offer:
      return on_message(header);
    case Says::pull:
    case Says::holding:
    case Says::taken:
      on_answer(header);
      break;
    case Says::data:
      filling_ = pulled_.pop();
      require_sound(filling_ != nullptr && !filling_->frame.queued, "data that it had not asked for");
      filling_->frame.header.source = header.source;
      return filling_->region.part(0, filling_->receipt.bytes);
    case Says::credit:
      break;
    case Says::probe:
      probe_ = header;
      break;
    case Says::passed:
      on_passed(header);
      break;
    case Says::inquiry:
      owes_report_ = room_.news_of_waits = true;
      break;
    case Says::report:
      return on_report(header);
    case Says::farewell:
      on_farewell();
      break;
    case Says::failure:
      require_sound(header.bytes <= max_reason_bytes, "a message that is too long for its kind");
      require_sound(header.bytes != 0, "a failure with no reason");
      culprit_ = static_cast<Rank>(header.tag);
      reason_.resize(header.bytes);
      return Region::of(reason_.data(), reason_.size());
    default:
      fail_garbled("a message of no known kind");
  }
  return {};
}

void Peer::on_payload() {
  if (auto* transfer = std::exchange(filling_, nullptr)) {
    transfer->state = Transfer::State::done;
    transfer->frame.wake_call();
    if (std::exchange(transfer->frame.header.source, {}) == Header::Source::pages) release(*transfer);
  } else if (auto* early = std::exchange(filling_early_, nullptr)) {
    if (early->claimant != nullptr) deliver_early(*early, *early->claimant);
  } else if (culprit_) {
    throw RankLost(*culprit_, reason_);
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
  if (message.signature.collective()) room_.agreement.judge(rank_, message);
  auto& early = room_.store.take(rank_, message);
  room_.early.insert(early);
  if (!message.signature.collective()) early_.insert(early);
  if (!bytes_follow) return {};
  filling_early_ = &early;
  return early.payload();
}

Transfer* Peer::take_posted(const Header& message) {
  auto* first = Posted::earlier(posted_.match(message), room_.from_anyone.match(message));
  if (first != nullptr) (first->peer == any_rank ? room_.from_anyone : posted_).remove(*first);
  return first;
}

void Peer::accept(Transfer& transfer, const Header& message) {
  check_fit(transfer, message);
  transfer.frame.wake_call();
  transfer.receipt = {rank_, message.tag, message.bytes};
  const bool in_place = reads_in_place(transfer, message);
  if (transfer.role == Transfer::Role::borrow_any && !in_place) {
    transfer.landing = room_.pool->allocate(message.bytes);
    transfer.region = Region::of(transfer.landing.get(), message.bytes);
  }
  transfer.view = transfer.region.base;
  if (message.kind == Says::offer) {
    transfer.frame.header.words = message.words;
    return in_place ? take_in_place(transfer, message) : fetch(transfer, message);
  }
  earn_credit(message);
  if (message.kind == Says::tiny) {
    transfer.region.write(0, message.tiny_bytes());
    transfer.state = Transfer::State::done;
  }
}

}  // namespace shoal::groups
