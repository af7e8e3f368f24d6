#include "groups/shared_link.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

namespace shoal::groups {
namespace {

/// Small enough that the reader copies one piece while the writer copies the next.
constexpr std::uint32_t max_piece_bytes = 16 * kib;

}  // namespace

SharedLink::SharedLink(End own, End other, Fd socket)
    : in_(own.memory.ring_from(other.neighbor)),
      out_(other.memory.ring_from(own.neighbor)),
      other_asleep_(other.memory.asleep()),
      rings_other_(other.memory.doorbell().in_use()),
      other_doorbell_(other.memory.doorbell()),
      own_doorbell_(own.memory.doorbell()),
      own_neighbor_(own.neighbor),
      other_neighbor_(other.neighbor),
      ring_bytes_(own.memory.ring_bytes()),
      socket_(std::move(socket)) {}

std::uint32_t SharedLink::place_piece(std::uint32_t position, std::uint32_t bytes) const {
  constexpr std::uint32_t line_bytes = 64;
  position = (position + line_bytes - 1) & ~(line_bytes - 1);
  const auto before_end = ring_bytes_ - (position & (ring_bytes_ - 1));
  return bytes <= before_end ? position : position + before_end;
}

bool SharedLink::has_room(std::uint32_t piece_end) {
  const auto fits = [&] {
    return written_.slots - freed_.slots < Ring::slot_count && piece_end - freed_.bytes <= ring_bytes_;
  };
  if (fits()) return true;
  freed_ = out_.read.load(std::memory_order_acquire);
  return fits();
}

bool SharedLink::flush() {
  const auto before = written_.slots;
  const std::uint64_t most_bytes = std::min(max_piece_bytes, ring_bytes_ / 4);
  while (const auto* frame = queue_.front()) {
    const auto bytes = static_cast<std::uint32_t>(std::min(frame->payload.bytes - sent_bytes_, most_bytes));
    const auto start = place_piece(written_.bytes, bytes);
    if (!has_room(start + bytes)) break;

    char* piece = out_.pieces() + (start & (ring_bytes_ - 1));
    if (frame->past_caches && frame->payload.layout == nullptr) {
      copy_past_caches({frame->payload.base + sent_bytes_, bytes}, piece);
    } else {
      frame->payload.read(sent_bytes_, {piece, bytes});
    }
    if (frame->header.kind == Header::Kind::offer)
      out_.beacon.store(written_.slots, std::memory_order_relaxed);
    auto& slot = out_.slots[written_.slots % Ring::slot_count];
    slot.header = frame->header;
    slot.piece_bytes = bytes;
    written_ = {written_.slots + 1, start + bytes};
    slot.number.store(written_.slots, std::memory_order_release);

    sent_bytes_ += bytes;
    if (sent_bytes_ == frame->payload.bytes) {
      sent_bytes_ = 0;
      finish_sending();
    }
  }
  if (written_.slots == before) return false;
  wake_other();
  return true;
}

bool SharedLink::receive(Listener& listener) {
  // One slot at a time, so that the next message stays in the ring until its receive is posted.
  const auto& slot = in_.slots[read_.slots % Ring::slot_count];
  if (slot.number.load(std::memory_order_acquire) != read_.slots + 1) {
    if (hung_up_) end_ = "its process ended";
    return false;
  }
  const auto bytes = slot.piece_bytes;
  const auto start = place_piece(read_.bytes, bytes);
  if (slot.header.kind == Header::Kind::offer) distance_.sample(in_.beacon);
  if (!incoming_) take_header(listener, slot.header);
  if (incoming_) {
    if (bytes > std::min<std::uint64_t>(incoming_->bytes - arrived_bytes_, ring_bytes_ / 4)) [[unlikely]] {
      end_ = "its messages were overwritten";
      return false;
    }
    take_payload(listener, {in_.pieces() + (start & (ring_bytes_ - 1)), bytes});
  }
  read_ = {read_.slots + 1, start + bytes};

  // What is held back, a gap at the ring's end and a piece are a quarter each at most, so the writer never
  // waits for a reader that has read everything.
  if (read_.slots - published_.slots >= Ring::slot_count / 4 ||
      read_.bytes - published_.bytes >= ring_bytes_ / 4) {
    published_ = read_;
    in_.read.store(read_, std::memory_order_release);
    wake_other();
  }
  return true;
}

void SharedLink::wake_other() {
  if (rings_other_) other_doorbell_.ring(own_neighbor_);
  // Pairs with the sleeper's fence: either it sees what was just written, or this sees its flag.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (!other_asleep_.load(std::memory_order_relaxed) || !socket_ || !other_asleep_.exchange(false)) return;
  ::send(socket_.get(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void SharedLink::on_events() {
  std::array<char, 64> rings;
  const auto count = ::recv(socket_.get(), rings.data(), rings.size(), MSG_DONTWAIT);
  if (count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR))) return;
  hung_up_ = true;
  own_doorbell_.ring(other_neighbor_);
  socket_.reset();
}

}  // namespace shoal::groups
