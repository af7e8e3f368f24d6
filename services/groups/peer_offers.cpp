// Rendezvous: a message waits at its sender, and the receiver chooses the quickest way to it.
#include <sys/uio.h>

#include "groups/caches.hpp"
#include "groups/peer.hpp"

namespace shoal::groups {
namespace {

/// Up to here, copying a pool buffer twice is quicker than waiting to have it back.
constexpr std::uint64_t max_copied_pool_bytes = 2 * kib;
/// A borrowed message from another die is quicker to copy than to read in place, while the copy stays cached.
constexpr std::uint64_t max_landed_bytes = 4 * mib;

}  // namespace

bool Peer::lends(const Region& data) const {
  return !connection_.pool.empty() && data.bytes > max_copied_pool_bytes && room_.pool->offset_of(data);
}

bool Peer::on_other_die() const {
  return !connection_.pool.empty() && room_.dies_apart.value_or(link().on_other_die());
}

/// Whether the ring may pay. Both ranks then copy at the same time, so the sender must be free to.
bool Peer::can_stream(const Signature& call) const {
  using enum GroupCall::Kind;
  const bool serves_many =
      room_.many_neighbors && (call.kind == broadcast || call.kind == all_gather || call.kind == scatter);
  return room_.senders_can_help && !serves_many && rank_ != room_.rank;
}

Header::Source Peer::source_of(const Transfer& send) const {
  using enum Header::Source;
  if (!lends(send.region))
    return connection_.pool.empty() || send.region.layout != nullptr ? nowhere : process;
  if (send.role == Transfer::Role::send_for_result) return pool_for_result;
  return send.attended && can_stream(send.frame.header.signature) ? pool_or_ring : pool;
}

void Peer::offer(Transfer& send) {
  using enum Header::Source;
  ++room_.traffic.rendezvous_messages;
  auto& header = send.frame.header;
  header.source = source_of(send);
  header.words = {++offers_, 0};
  if (header.source == process) header.words[1] = reinterpret_cast<std::uintptr_t>(send.region.base);
  if (header.in_pool()) header.words[1] = *room_.pool->offset_of(send.region);
  send.state = header.source == pool ? Transfer::State::lent : Transfer::State::waiting;
  offered_.insert(send);
  post(send.frame, Header::Kind::offer);
}

bool Peer::reads_in_place(const Transfer& receive, const Header& offer) const {
  if (offer.kind != Header::Kind::offer || !offer.in_pool()) return false;
  if (offer.source != Header::Source::pool_or_ring || !on_other_die()) return true;
  // A copy that is only made for speed must leave the user most of the pool.
  return receive.role == Transfer::Role::borrow_any &&
         (offer.bytes > max_landed_bytes || offer.bytes > room_.pool->spare_bytes() / 16);
}

void Peer::take_in_place(Transfer& receive, const Header& offer) {
  const auto pool = connection_.pool;
  require_sound(offer.address() <= pool.size() && offer.bytes <= pool.size() - offer.address(),
                "a buffer that lies outside the pool");
  receive.view = pool.data() + offer.address();
  receive.frame.header.source = offer.source;
  if (receive.role == Transfer::Role::receive) {
    receive.region.write(0, {receive.view, offer.bytes});
    return release(receive);
  }
  room_.traffic.borrowed_bytes += offer.bytes;
  receive.state = Transfer::State::held;
  if (offer.source == Header::Source::pool_or_ring && offer.signature.borrowing)
    post(receive.frame, Header::Kind::holding);
}

void Peer::fetch(Transfer& receive, const Header& offer) {
  // Two copies through the ring are quicker than one by the kernel, which pins each page.
  if (offer.source == Header::Source::process && !can_stream(offer.signature) &&
      read_process(receive.region.part(0, offer.bytes), offer.address()))
    return release(receive);
  receive.frame.header.words[1] = on_other_die() ? 1 : 0;
  pulled_.push(receive);
  post(receive.frame, Header::Kind::pull);
}

/// The kernel looks the pages up for each call, so it does not matter what the address has held before.
bool Peer::read_process(const Region& into, std::uint64_t address) {
  if (connection_.process == 0 || into.layout != nullptr) return false;
  for (std::uint64_t done = 0; done < into.bytes;) {
    const iovec local{into.base + done, into.bytes - done};
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const iovec remote{reinterpret_cast<void*>(address + done), local.iov_len};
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

void Peer::release(Transfer& receive) {
  // The lender's next writes would otherwise have to call each line back from this die.
  if (receive.state == Transfer::State::held && !receive.takes_result() &&
      receive.receipt.bytes <= cache_bytes && on_other_die())
    evict({receive.view, receive.receipt.bytes});
  receive.state = Transfer::State::done;
  post(receive.frame, Header::Kind::taken);
}

void Peer::on_answer(const Header& answer) {
  auto* send = offered_.first_from(answer.token());
  require_sound(send != nullptr && send->token() == answer.token() && !send->frame.queued,
                "an answer to a message that it had not sent");
  const bool pulled = answer.kind == Header::Kind::pull;
  const bool lends_pages = pulled && link().would_lend_pages(send->region);
  const bool stays_offered = lends_pages || answer.kind == Header::Kind::holding;
  if (!stays_offered) offered_.remove(*send);
  send->frame.wake_call();
  send->state = stays_offered ? Transfer::State::lent : Transfer::State::done;
  if (!pulled) return;
  if (lends_pages) send->frame.header.source = Header::Source::pages;
  send->frame.past_caches = answer.wants_past_caches();
  post(send->frame, Header::Kind::data, send->region);
}

}  // namespace shoal::groups
