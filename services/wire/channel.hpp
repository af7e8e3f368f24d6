#pragma once

#include <memory>

#include "wire/framing.hpp"

namespace shoal::wire {

/// Frames over a blocking stream, for executors and commands. On a plain stream, one thread may send while
/// another receives. Both throw an `unreachable` error once the stream has closed.
class Channel {
 public:
  Channel(std::unique_ptr<Stream> stream, const blocks::Arenas& arenas);

  void send(const blocks::Frame& frame);
  /// It leaves with the next that is sent.
  void queue(const blocks::Frame& frame) { writer_.push(frame); }
  blocks::Frame receive();

  [[nodiscard]] const Stream& stream() const { return *stream_; }

 private:
  void require_done(Progress progress) const;

  std::unique_ptr<Stream> stream_;
  FrameReader reader_;
  FrameWriter writer_;
};

}  // namespace shoal::wire
