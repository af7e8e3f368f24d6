#pragma once

#include <cstddef>
#include <string_view>

#include "base/ids.hpp"

/// The layout of a block: a Cap'n Proto `msg::Block` that is built around a payload where that already lies.
namespace shoal::blocks {

inline constexpr std::size_t header_bytes = 64;

struct BlockName {
  StageId stage;
  LeaseId lease{};
  TaskIndex task = 0;
  std::uint32_t attempt = 0;
  std::uint32_t partition = 0;
  bool raw = false;  ///< The payload may end inside a record.
};

struct OpenBlock {
  BlockName name;
  std::string_view payload;
};

/// Writes the header at `block`, which is 8-byte aligned and has the payload `header_bytes` further on.
/// Returns the size of the whole block, which is rounded up to 8 bytes.
std::size_t seal_block(char* block, std::size_t payload_bytes, const BlockName& name);

/// Opens the first of `blocks` in place, and moves `blocks` past it. Throws if it is malformed.
OpenBlock take_block(std::string_view& blocks);

}  // namespace shoal::blocks
