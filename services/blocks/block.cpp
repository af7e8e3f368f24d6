#include "blocks/block.hpp"

#include <capnp/serialize.h>
#include <schema/data.capnp.h>

#include <array>
#include <cassert>
#include <cstring>

#include "base/error.hpp"
#include "base/units.hpp"
#include "blocks/fields.hpp"

namespace shoal::blocks {

std::size_t seal_block(char* block, std::size_t payload_bytes, const BlockName& name) {
  const auto block_bytes = round_up(header_bytes + payload_bytes, sizeof(capnp::word));
  const auto words = static_cast<std::uint32_t>(block_bytes / sizeof(capnp::word) - 1);
  const std::array<std::uint32_t, 2> segment_table{0, words};
  std::memset(block, 0, header_bytes);
  std::memset(block + header_bytes + payload_bytes, 0, block_bytes - header_bytes - payload_bytes);
  std::memcpy(block, segment_table.data(), sizeof segment_table);

  // A builder takes its segment to be zeroed, so `initPayload` claims the records without touching them.
  capnp::FlatMessageBuilder builder({reinterpret_cast<capnp::word*>(block) + 1, words});
  auto out = builder.initRoot<msg::Block>();
  out.setJob(raw(name.stage.job));
  out.setLease(raw(name.lease));
  out.setStage(name.stage.index);
  out.setTask(name.task);
  out.setAttempt(name.attempt);
  out.setPartition(name.partition);
  out.setRaw(name.raw);
  auto payload = out.initPayload(payload_bytes);
  assert(payload.asChars().begin() == block + header_bytes);
  return block_bytes;
}

OpenBlock take_block(std::string_view& blocks) {
  try {
    capnp::FlatArrayMessageReader reader(
        {reinterpret_cast<const capnp::word*>(blocks.data()), blocks.size() / sizeof(capnp::word)},
        {.traversalLimitInWords = blocks.size()});
    const auto block = reader.getRoot<msg::Block>();
    blocks.remove_prefix(reinterpret_cast<const char*>(reader.getEnd()) - blocks.data());
    return {{{JobId{block.getJob()}, block.getStage()},
             LeaseId{block.getLease()},
             block.getTask(),
             block.getAttempt(),
             block.getPartition(),
             block.getRaw()},
            view(block.getPayload())};
  } catch (const kj::Exception& problem) {
    fail(Fault::failed, "a block is malformed: {}", problem.getDescription().cStr());
  }
}

}  // namespace shoal::blocks
