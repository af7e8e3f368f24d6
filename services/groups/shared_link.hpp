#pragma once

#include "groups/caches.hpp"
#include "groups/link.hpp"
#include "groups/shared_memory.hpp"

namespace shoal::groups {

/// A link to a rank on the same worker, through a ring each way. The Unix socket carries no messages: a byte
/// wakes the other end, and its closing tells that the other end is gone.
class SharedLink final : public Link {
 public:
  struct End {
    const SharedMemory& memory;
    Rank neighbor;  ///< Its number among the worker's ranks.
  };

  /// A rank's link to itself has no socket.
  SharedLink(End own, End other, Fd socket);

  bool flush() override;
  bool receive(Listener& listener) override;
  [[nodiscard]] int socket() const override { return socket_.get(); }
  [[nodiscard]] bool on_other_die() const override { return distance_.far(); }
  void on_events() override;
  void close() override { socket_.reset(); }

 private:
  /// Where a piece starts that comes next after `position`. None wraps around the ring's end.
  [[nodiscard]] std::uint32_t place_piece(std::uint32_t position, std::uint32_t bytes) const;
  bool has_room(std::uint32_t piece_end);
  void wake_other();

  Ring& in_;
  Ring& out_;
  std::atomic<bool>& other_asleep_;
  bool rings_other_;
  Doorbell other_doorbell_;
  Doorbell own_doorbell_;
  Rank own_neighbor_;
  Rank other_neighbor_;
  std::uint32_t ring_bytes_;
  Fd socket_;
  bool hung_up_ = false;
  Distance distance_;

  Ring::Position read_;
  Ring::Position published_;  ///< What the other end has been told of `read_`.
  Ring::Position written_;
  Ring::Position freed_;          ///< What the other end was last seen to have read.
  std::uint64_t sent_bytes_ = 0;  ///< Of the first payload in the queue.
};

}  // namespace shoal::groups
