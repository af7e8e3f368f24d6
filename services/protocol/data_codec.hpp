#pragma once

#include "blocks/input_reader.hpp"
#include "protocol/control_codec.hpp"

/// Blocks on their way from a worker's pool to an executor, another worker or the scheduler.
namespace shoal::protocol {

Frame encode_fetch(const Arenas& arenas, std::uint64_t id, const blocks::FetchRequest& request);
blocks::FetchRequest decode(msg::Fetch::Reader fetch);

/// The blocks become the frame's attachment, where they lie.
Frame encode_fetched(const Arenas& arenas, msg::Fetch::Reader fetch, blocks::Gathered gathered);
blocks::FetchProgress decode_progress(msg::Fetched::Reader fetched);
/// `attachment` is where the blocks have landed. Throws if the answer does not fit the request.
blocks::Gathered decode_fetched(msg::Fetched::Reader fetched, const blocks::Piece& attachment,
                                std::size_t outputs_asked);

std::vector<blocks::BlockEntry> decode(msg::Publish::Reader publish);
Frame encode_lent(const Arenas& arenas, blocks::SegmentId id, const blocks::Extent& extent);

/// A reader of what an executor asks for. Throws if its stage has no such input.
blocks::InputReader open_input(msg::Read::Start::Reader start, msg::Stage::Reader stage);
Frame encode_batch(const Arenas& arenas, std::uint64_t id, std::span<const blocks::Piece> blocks, bool last);
Frame encode_unreadable(const Arenas& arenas, const std::string& problem, WorkerId lost_holder);

}  // namespace shoal::protocol
