#pragma once

#include <string>
#include <vector>

#include "base/ids.hpp"

/// Asking a worker for blocks, and how far its answer got. schema/data.capnp has the same on a link.
namespace shoal::blocks {

/// The blocks that a lease's finished tasks left, from `first_task` up to one report's end.
struct OutputName {
  LeaseId lease{};
  TaskIndex first_task = 0;

  auto operator<=>(const OutputName&) const = default;
};

/// Each request names at most this many outputs.
inline constexpr std::size_t max_fetch_outputs = 1024;
/// Two answers of this size fill a segment.
inline constexpr std::uint32_t max_credit_bytes = (1U << 20) - 64;

/// As a request's partition.
inline constexpr std::uint32_t all_partitions = ~std::uint32_t{};

struct FetchRequest {
  StageId stage;
  std::uint32_t partition = 0;
  TaskRange tasks;
  std::vector<OutputName> outputs;
  std::uint32_t skip_blocks = 0;
  std::uint32_t credit_bytes = max_credit_bytes;
};

struct FetchProgress {
  std::uint32_t finished_outputs = 0;
  std::uint32_t skip_blocks = 0;  ///< Of the next output.
  std::string problem;            ///< If set, the blocks are not to be had.
};

}  // namespace shoal::blocks
