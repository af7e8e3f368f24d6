#pragma once

#include <schema/message.capnp.h>

#include <optional>

#include "base/lease.hpp"

namespace shoal::executor {

/// One partition of some of an earlier stage's tasks.
struct BlockSelection {
  std::uint32_t input = 0;
  std::uint32_t partition = 0;
  TaskRange producers;

  bool operator==(const BlockSelection&) const = default;
};

/// What a task reads of one of its stage's block inputs.
BlockSelection selection_of(msg::Stage::Reader stage, std::uint32_t input, TaskIndex task);

/// What a lease is sure to read first. The worker sends the first batch of it unasked, which saves a round
/// trip.
std::optional<BlockSelection> first_selection(msg::Stage::Reader stage, const Lease& lease);

void encode_start(const BlockSelection& selection, msg::Read::Builder out);

}  // namespace shoal::executor
