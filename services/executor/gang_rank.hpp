#pragma once

#include "executor/chain.hpp"
#include "executor/source.hpp"

namespace shoal::executor {

/// Joins the other ranks, runs the stage's gang operator into `output`, and leaves. Returns the bytes that it
/// read from blocks. It throws `RankLost` if it fails only because another rank has.
std::uint64_t run_gang_rank(msg::Stage::Reader stage, const Lease& lease, msg::Slot::Reader slot,
                            const Facilities& facilities, Source& blocks, Sink& output);

}  // namespace shoal::executor
