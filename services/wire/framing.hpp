#pragma once

#include <deque>
#include <functional>

#include "base/units.hpp"
#include "blocks/frame.hpp"
#include "shoal/records.hpp"
#include "wire/stream.hpp"

namespace shoal::wire {

/// For a frame's message, and again for its attachment. The longest record fits in a block of this size.
inline constexpr std::size_t max_frame_bytes = max_record_bytes + mib;

/// Memory for an attachment to arrive in.
struct Landing {
  std::span<char> bytes;
  std::shared_ptr<const void> owner;
};

/// Reads frames from a stream, each straight into the memory where it will be used.
class FrameReader {
 public:
  /// Says where a frame's attachment of this size is to land.
  using Placer = std::function<Landing(const blocks::Frame& frame, std::size_t bytes)>;

  explicit FrameReader(blocks::Arenas arenas, std::size_t limit_bytes = max_frame_bytes)
      : arenas_(std::move(arenas)), limit_bytes_(limit_bytes) {}

  void set_limit(std::size_t limit_bytes) { limit_bytes_ = limit_bytes; }
  /// Without this, attachments land in arenas.
  void place_with(Placer placer) { placer_ = std::move(placer); }

  /// Reads until a frame is whole, which is then moved to `frame`, or until the stream has no more. Throws if
  /// the frame is malformed or over the limit.
  Progress read(Stream& stream, blocks::Frame& frame);

  /// The size of the frame that has begun to arrive.
  [[nodiscard]] std::size_t pending_bytes() const {
    return part_ == Part::sizes ? 0 : std::size_t{sizes_.message_bytes} + sizes_.attachment_bytes;
  }

 private:
  enum class Part { sizes, message, attachment };

  /// Moves on from a part that has arrived. Returns true if that ends the frame.
  bool advance();

  blocks::Arenas arenas_;
  std::size_t limit_bytes_;
  Placer placer_;
  Part part_ = Part::sizes;
  std::size_t filled_bytes_ = 0;
  std::span<char> target_;
  blocks::FrameSizes sizes_;
  blocks::Arenas::Buffer buffer_;
  blocks::Frame frame_;
};

/// Writes frames to a stream from where they lie, in gathered writes.
class FrameWriter {
 public:
  void push(const blocks::Frame& frame);
  /// Writes until nothing is left or the stream takes no more.
  Progress flush(Stream& stream);

  [[nodiscard]] std::size_t backlog_bytes() const { return backlog_bytes_; }

 private:
  struct Unsent {
    std::string_view bytes;
    blocks::Frame owner;
  };

  std::deque<Unsent> unsent_;
  std::size_t backlog_bytes_ = 0;
};

}  // namespace shoal::wire
