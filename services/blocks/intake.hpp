#pragma once

#include "blocks/block_store.hpp"

namespace shoal::blocks {

/// Takes whole outputs over from another worker, an answer at a time. Each is published once it is complete.
class Intake {
 public:
  Intake(StageId stage, std::vector<OutputName> outputs, std::shared_ptr<Pool> pool)
      : rest_{.stage = stage, .partition = all_partitions, .outputs = std::move(outputs)},
        pool_(std::move(pool)) {}

  [[nodiscard]] bool finished() const { return rest_.outputs.empty(); }
  [[nodiscard]] const FetchRequest& next_request() const { return rest_; }
  /// For one answer, so that its segment can be spilled as soon as it has landed.
  [[nodiscard]] std::shared_ptr<Carver> make_carver() const { return std::make_shared<Carver>(pool_); }

  /// Throws if a block is malformed.
  void take(const Gathered& answer, BlockStore& store);

 private:
  void index(const Piece& blocks, const SegmentPtr& segment);
  void publish_next(BlockStore& store);

  FetchRequest rest_;
  std::shared_ptr<Pool> pool_;
  /// Of the next output, so far.
  std::vector<BlockEntry> entries_;
  BlockStore::Segments segments_;
};

}  // namespace shoal::blocks
