#include "wire/channel.hpp"

#include "base/error.hpp"

namespace shoal::wire {

Channel::Channel(std::unique_ptr<Stream> stream, const blocks::Arenas& arenas)
    : stream_(std::move(stream)), reader_(arenas) {}

void Channel::send(const blocks::Frame& frame) {
  writer_.push(frame);
  require_done(writer_.flush(*stream_));
}

blocks::Frame Channel::receive() {
  blocks::Frame frame;
  require_done(reader_.read(*stream_, frame));
  return frame;
}

void Channel::require_done(Progress progress) const {
  if (progress == Progress::done) return;
  // A blocking socket gives up only at its time limit.
  fail(Fault::unreachable, "{}", progress == Progress::closed ? stream_->error() : "no answer came in time");
}

}  // namespace shoal::wire
