#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "blocks/block_writer.hpp"
#include "blocks/mapping.hpp"
#include "executor/selection.hpp"
#include "wire/channel.hpp"

namespace shoal::executor {

/// Another worker did not supply blocks, which is no fault of the task.
class InputLost : public Error {
 public:
  InputLost(WorkerId lost_holder, const std::string& message)
      : Error(Fault::failed, message), holder(lost_holder) {}

  WorkerId holder;
};

/// The executor's end of its socket and its pool. Any thread may `send`; the rest is for the main thread.
class WorkerLink final : public blocks::SegmentLender {
 public:
  /// Takes a block, which stays in place while a copy of `owner` lives. Returns false to stop the reading.
  using BlockTaker =
      std::function<bool(const blocks::OpenBlock& block, const std::shared_ptr<const void>& owner)>;

  WorkerLink(Fd socket, int pool);

  [[nodiscard]] const blocks::Arenas& arenas() const { return arenas_; }

  /// A message that waits for the next wakes the worker together with it.
  enum class Leave { now, with_next };
  void send(std::size_t extra_bytes, blocks::Frame::Fill fill, Leave when = Leave::now);
  blocks::Frame receive() { return channel_.receive(); }

  Loan borrow(std::size_t min_bytes, bool bulk, std::span<const blocks::FilledSegment> filled) override;

  /// Takes the batch that follows the lease, if one does.
  void begin_lease(msg::Stage::Reader stage, const Lease& lease);
  /// Gives the blocks where they lie, in the order of their producers.
  void read(const BlockSelection& selection, const BlockTaker& take);

 private:
  /// The next of the selection's, or with none of the one that is being read.
  blocks::Frame next_batch(const BlockSelection* start);

  blocks::Arenas arenas_;
  std::mutex sending_;
  wire::Channel channel_;
  blocks::Mapping pool_;
  std::vector<std::uint64_t> finished_batches_;
  std::optional<BlockSelection> first_selection_;
  blocks::Frame first_batch_;
};

}  // namespace shoal::executor
