#pragma once

#include "executor/source.hpp"
#include "programs/rank.hpp"

namespace shoal::executor {

/// One rank's shares of the inputs of a stage with a gang operator. They add what they read of blocks to
/// `block_bytes_read`. The arguments must outlive them.
programs::FedInputs open_gang_inputs(msg::Stage::Reader stage, TaskIndex rank, Source& blocks,
                                     const FormatRegistry& formats, std::uint64_t& block_bytes_read);

}  // namespace shoal::executor
