#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "blocks/block_writer.hpp"
#include "blocks/fetch.hpp"
#include "blocks/pool.hpp"

namespace shoal::blocks {

/// Blocks that an executor wrote together. They are spilled together, and never come back as a whole.
struct Segment {
  std::shared_ptr<Pool> pool;
  ExtentPtr memory;  ///< Null once it is spilled. Each further reference pins it.
  ExtentPtr disk;
  std::size_t used_bytes = 0;
};
using SegmentPtr = std::shared_ptr<Segment>;

/// A copy between a pool's memory and its spill file, which any thread may carry out.
struct DiskCopy {
  std::shared_ptr<Pool> pool;
  Piece memory;
  ExtentPtr disk;
  std::size_t disk_offset = 0;

  void write() const;
  void read() const;
};

struct Spill {
  SegmentPtr segment;
  DiskCopy copy;
};

/// The answer to a fetch.
struct Gathered {
  struct Part {
    Piece blocks;
    std::uint32_t output = 0;  ///< Its position in the request.
  };
  std::vector<Part> parts;
  FetchProgress progress;
};

/// The outputs that a worker keeps, and which of their segments to spill.
class BlockStore {
 public:
  using Segments = std::unordered_map<SegmentId, SegmentPtr>;

  /// Keeps an output. Throws if an entry lies outside `segments`, since executors are not trusted.
  void publish(StageId stage, OutputName name, std::vector<BlockEntry> entries, const Segments& segments);
  void release(StageId stage, OutputName name);
  void release(StageId stage);
  void release(JobId job);
  void clear() { outputs_.clear(); }

  /// Resident blocks are pinned where they lie. Spilled ones get room from `carver`, or from their own pool
  /// if that is null, and arrive there when the caller has carried out `loads`.
  Gathered gather(const FetchRequest& request, Carver* carver, std::vector<DiskCopy>& loads) const;

  /// The segment is no longer written to, so it may be spilled.
  void seal(const SegmentPtr& segment, std::size_t used_bytes);

  /// Picks sealed segments that no reader pins, until they hold `bytes` or there are no more.
  std::vector<Spill> start_spills(std::uint64_t bytes);
  void finish_spill(const Spill& spill, bool written);

 private:
  struct Output {
    std::vector<BlockEntry> entries;  ///< By partition, then in the order of writing.
    Segments segments;
  };

  std::map<StageId, std::map<OutputName, Output>> outputs_;
  std::vector<std::weak_ptr<Segment>> spillable_;
};

}  // namespace shoal::blocks
