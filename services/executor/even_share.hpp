#pragma once

#include "executor/source.hpp"

namespace shoal::executor {

/// Gives a rank its share of a block input, so that all ranks get about as many bytes however many tasks
/// wrote them. Returns the bytes that it read.
std::uint64_t feed_even_share(msg::Stage::Reader stage, std::uint32_t input, TaskIndex rank, Source& blocks,
                              Sink& sink);

}  // namespace shoal::executor
