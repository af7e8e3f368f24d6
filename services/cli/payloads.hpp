#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "blocks/block.hpp"

namespace shoal::cli {

/// The text of a job's results, where it lies. Each run holds whole blocks.
inline std::vector<std::string_view> payloads_of(std::span<const std::string_view> runs) {
  std::vector<std::string_view> payloads;
  for (auto run : runs) {
    while (!run.empty()) payloads.push_back(blocks::take_block(run).payload);
  }
  return payloads;
}

}  // namespace shoal::cli
