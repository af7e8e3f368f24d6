#pragma once

#include "fuzz/target.hpp"
#include "records/cursor.hpp"
#include "records/writer.hpp"

namespace shoal::fuzz {

/// Keeps its records packed, and requires each block to hold whole ones.
class Kept final : public records::BlockSink {
 public:
  explicit Kept(RecordFormat format = {}) : BlockSink(format) {}

  void put_block(const Block& block) override {
    require(records::whole_record_bytes(block.bytes, format()) == block.bytes.size(),
            "a block's records are whole");
    bytes += block.bytes;
  }

  std::string bytes;
};

}  // namespace shoal::fuzz
