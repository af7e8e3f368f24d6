#include "groups/socket_link.hpp"

#include <algorithm>

namespace shoal::groups {
namespace {

/// Read along with a header, so that a small message takes one call and little of a large one is copied.
constexpr std::size_t read_ahead_bytes = 4 * kib;
/// A smaller message stays in the sender's cache, where copying it costs less than having it read from afar.
constexpr std::uint64_t min_lent_bytes = 8 * mib;

}  // namespace

std::string_view SocketLink::unsent_payload(const Region& payload, std::uint64_t offset) {
  if (payload.layout == nullptr) return {payload.base + offset, payload.bytes - offset};
  if (offset == packed_bytes_) {
    const auto bytes = std::min(payload.bytes - offset, out_->size());
    payload.read(offset, {out_->data(), bytes});
    packed_bytes_ += bytes;
  }
  return {out_->data() + offset % out_->size(), packed_bytes_ - offset};
}

bool SocketLink::would_lend_pages(const Region& payload) const {
  return pipe_ && payload.layout == nullptr && payload.bytes >= min_lent_bytes;
}

std::size_t SocketLink::write(const Outgoing& frame) {
  const std::string_view whole_header(reinterpret_cast<const char*>(&frame.header), sizeof(Header));
  const auto header = whole_header.substr(std::min(sent_bytes_, sizeof(Header)));
  const auto payload = unsent_payload(frame.payload, sent_bytes_ + header.size() - sizeof(Header));
  if (frame.header.lends_pages()) {
    if (!header.empty()) return stream_->write(std::array{header}).bytes;
    if (const auto bytes = pipe_->write(stream_->fd(), payload)) return *bytes;
  }
  return stream_->write(std::array{header, payload}).bytes;
}

bool SocketLink::flush() {
  bool moved = false;
  while (const auto* frame = queue_.front()) {
    const auto bytes = write(*frame);
    // If the other end is gone, `receive` finds that out, after any last words.
    if (bytes == 0) break;
    moved = true;
    sent_bytes_ += bytes;
    if (sent_bytes_ == sizeof(Header) + frame->payload.bytes) {
      sent_bytes_ = packed_bytes_ = 0;
      finish_sending();
    }
  }
  return moved;
}

std::size_t SocketLink::read(std::span<char> into) {
  const auto got = stream_->read(into);
  if (got.progress == wire::Progress::closed) end_ = stream_->error();
  return got.bytes;
}

bool SocketLink::receive(Listener& listener) {
  if (!end_.empty()) return false;
  const auto missing_bytes = incoming_ ? incoming_->bytes - arrived_bytes_ : 0;
  if (incoming_ && incoming_->layout == nullptr) {
    const auto bytes = read({incoming_->base + arrived_bytes_, missing_bytes});
    count_payload(listener, bytes);
    return bytes > 0;
  }
  const auto wanted = std::clamp(missing_bytes, read_ahead_bytes, in_->size());
  const auto bytes = read({in_->data() + header_bytes_, wanted});
  if (bytes > 0) take_staged(listener, {in_->data(), header_bytes_ + bytes});
  return bytes > 0;
}

void SocketLink::take_staged(Listener& listener, std::span<const char> bytes) {
  while (incoming_ ? !bytes.empty() : bytes.size() >= sizeof(Header)) {
    const auto count = incoming_ ? std::min(incoming_->bytes - arrived_bytes_, bytes.size()) : sizeof(Header);
    if (incoming_) {
      take_payload(listener, bytes.first(count));
    } else {
      Header header;
      std::memcpy(&header, bytes.data(), sizeof header);
      take_header(listener, header);
    }
    bytes = bytes.subspan(count);
  }
  header_bytes_ = bytes.size();
  std::memmove(in_->data(), bytes.data(), bytes.size());
}

}  // namespace shoal::groups
