#pragma once

#include <cstdint>
#include <string>

#include "files/spec.hpp"
#include "shoal/format.hpp"

namespace shoal::files {

/// An input's files as they were at one moment, and their division among tasks.
struct Listing {
  /// An encoded `msg::Rows` and then a `msg::FileList`, packed by zstd if it is long, for every `Reader` of
  /// the stage.
  std::string bytes;
  /// At least 1.
  std::uint32_t tasks = 1;
  /// The input's size; for compressed files, an estimate of what they unpack to.
  std::uint64_t total_bytes = 0;
};

/// Throws an `invalid` error if a pattern matches nothing, or matches what cannot be read as an input.
Listing list_input(const Input& input, const SplitGoal& goal, std::uint32_t cluster_cores,
                   const FormatRegistry& formats = built_in_formats());

}  // namespace shoal::files
