#include "wire/framing.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.hpp"

namespace shoal::wire {

Progress FrameReader::read(Stream& stream, blocks::Frame& frame) {
  for (;;) {
    if (part_ == Part::sizes) target_ = {reinterpret_cast<char*>(&sizes_), sizeof sizes_};
    while (filled_bytes_ < target_.size()) {
      const auto transfer = stream.read(target_.subspan(filled_bytes_));
      if (transfer.progress != Progress::done) return transfer.progress;
      filled_bytes_ += transfer.bytes;
    }
    filled_bytes_ = 0;
    if (advance()) {
      part_ = Part::sizes;
      frame = std::exchange(frame_, {});
      return Progress::done;
    }
  }
}

bool FrameReader::advance() {
  if (part_ == Part::sizes) {
    if (const auto bytes = std::max(sizes_.message_bytes, sizes_.attachment_bytes); bytes > limit_bytes_) {
      fail(Fault::invalid, "a message of {} is over the limit of {}", format_size(bytes),
           format_size(limit_bytes_));
    }
    buffer_ = arenas_.take(sizeof sizes_ + sizes_.message_bytes);
    std::memcpy(buffer_.bytes().data(), &sizes_, sizeof sizes_);
    target_ = buffer_.bytes().subspan(sizeof sizes_, sizes_.message_bytes);
    part_ = Part::message;
    return false;
  }
  if (part_ == Part::attachment) return true;

  frame_ = blocks::Frame::open(std::move(buffer_));
  if (sizes_.attachment_bytes == 0) return true;
  Landing landing;
  if (placer_) landing = placer_(frame_, sizes_.attachment_bytes);
  if (!landing.owner) {
    auto arena = std::make_shared<blocks::Arenas::Buffer>(arenas_.take(sizes_.attachment_bytes));
    landing = {arena->bytes().first(sizes_.attachment_bytes), arena};
  }
  target_ = landing.bytes;
  frame_.attach({{{target_.data(), target_.size()}}, std::move(landing.owner)});
  part_ = Part::attachment;
  return false;
}

void FrameWriter::push(const blocks::Frame& frame) {
  const auto add = [&](std::string_view bytes) {
    backlog_bytes_ += bytes.size();
    if (!bytes.empty()) unsent_.push_back({bytes, frame});
  };
  add(frame.bytes());
  std::ranges::for_each(frame.attachment().pieces, add);
}

Progress FrameWriter::flush(Stream& stream) {
  std::array<std::string_view, 256> pieces;
  while (!unsent_.empty()) {
    const auto count = std::min(pieces.size(), unsent_.size());
    for (std::size_t i = 0; i < count; ++i) pieces.at(i) = unsent_[i].bytes;
    auto [progress, written] = stream.write({pieces.data(), count});
    if (progress != Progress::done) return progress;
    backlog_bytes_ -= written;
    while (written > 0) {
      auto& first = unsent_.front().bytes;
      const auto part = std::min(written, first.size());
      first.remove_prefix(part);
      written -= part;
      if (first.empty()) unsent_.pop_front();
    }
  }
  return Progress::done;
}

}  // namespace shoal::wire
