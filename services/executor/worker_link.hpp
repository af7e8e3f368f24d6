#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "base/lease.hpp"
#include "blocks/block_writer.hpp"
#include "blocks/mapping.hpp"
#include "wire/channel.hpp"

namespace shoal::executor {

/// Another worker did not supply blocks, which is no fault of the task.
class InputLost : public Error {
 public:
  InputLost(WorkerId lost_holder, const std::string& message)
      : Error(Fault::failed, message), holder(lost_holder) {}

  WorkerId holder;
};

/// One partition of some of an earlier stage's tasks.
struct BlockSelection {
  std::uint32_t input = 0;
  std::uint32_t partition = 0;
  TaskRange producers;
};

/// The executor's end of its socket and its pool. Any thread may `send`; the rest is for the main thread.
class WorkerLink final : public blocks::SegmentLender {
 public:
  /// Takes a block, which stays in place while a copy of `owner` lives. Returns false to stop the reading.
  using BlockTaker =
      std::function<bool(const blocks::OpenBlock& block, const std::shared_ptr<const void>& owner)>;

  WorkerLink(Fd socket, int pool);

  [[nodiscard]] const blocks::Arenas& arenas() const { return arenas_; }

  void send(std::size_t extra_bytes, blocks::Frame::Fill fill);
  /// Both then wake the worker once.
  void send_with_next(std::size_t extra_bytes, blocks::Frame::Fill fill);
  blocks::Frame receive() { return channel_.receive(); }

  Loan borrow(std::size_t min_bytes, bool bulk, std::span<const blocks::FilledSegment> filled) override;

  /// Gives the blocks where they lie, in the order of their producers.
  void read(const BlockSelection& selection, const BlockTaker& take);

 private:
  blocks::Arenas arenas_;
  std::mutex sending_;
  wire::Channel channel_;
  blocks::Mapping pool_;
  std::vector<std::uint64_t> finished_batches_;
};

}  // namespace shoal::executor
