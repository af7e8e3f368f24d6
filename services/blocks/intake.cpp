#include "blocks/intake.hpp"

#include <algorithm>
#include <utility>

namespace shoal::blocks {

void Intake::take(const Gathered& answer, BlockStore& store) {
  SegmentPtr segment;
  if (!answer.parts.empty()) {
    const Piece& last = answer.parts.back().blocks;
    segment = std::make_shared<Segment>(Segment{pool_, last.extent, {}, last.offset + last.bytes});
    store.seal(segment, segment->used_bytes);
  }
  const auto finished = std::min<std::size_t>(answer.progress.finished_outputs, rest_.outputs.size());
  auto part = answer.parts.begin();
  for (std::size_t output = 0; output <= finished; ++output) {
    for (; part != answer.parts.end() && part->output == output; ++part) index(part->blocks, segment);
    if (output < finished) publish_next(store);
  }
  rest_.skip_blocks = answer.progress.skip_blocks;
}

void Intake::index(const Piece& blocks, const SegmentPtr& segment) {
  const SegmentId id{segments_.size()};
  segments_[id] = segment;
  for (std::string_view rest(blocks.span().data(), blocks.bytes); !rest.empty();) {
    const char* const start = rest.data();
    const BlockName name = take_block(rest).name;
    entries_.push_back({id, static_cast<std::uint32_t>(start - blocks.extent->data),
                        static_cast<std::uint32_t>(rest.data() - start), name.task, name.partition});
  }
}

void Intake::publish_next(BlockStore& store) {
  store.publish(rest_.stage, rest_.outputs.front(), std::exchange(entries_, {}),
                std::exchange(segments_, {}));
  rest_.outputs.erase(rest_.outputs.begin());
}

}  // namespace shoal::blocks
