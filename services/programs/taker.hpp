#pragma once

#include "records/writer.hpp"
#include "shoal/gang.hpp"

namespace shoal::programs {

/// Gives whole blocks to a function.
class Taker final : public records::BlockSink {
 public:
  Taker(RecordFormat format, Input::Take take) : BlockSink(format), take_(std::move(take)) {}

  void put_block(const Block& block) override { take_(block); }

 private:
  Input::Take take_;
};

}  // namespace shoal::programs
