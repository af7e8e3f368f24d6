#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/ids.hpp"
#include "files/spec.hpp"
#include "shoal/format.hpp"

/// Divides an input among tasks. The files lie in order on one axis, which is cut into equal splits, and the
/// splits are dealt to the tasks in contiguous runs. So a share is computed, and never stored.
namespace shoal::files {

/// The positions from `begin` up to, and without, `end`: in a file, or on the axis.
struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// What the division needs to know of a file.
struct Load {
  std::uint64_t bytes = 0;  ///< An estimate for a compressed file.
  bool divisible = true;
};

Load load_of(const FormatDefinition& format, std::string_view path, std::uint64_t size_bytes);

struct Deal {
  std::uint64_t splits = 1;
  std::uint64_t split_bytes = 1;
  std::uint32_t tasks = 1;

  /// The task's part of the axis.
  [[nodiscard]] Range share(TaskIndex task) const;
};

struct Division {
  /// Each file's part of the axis: a position for each byte, or just one if the file is read whole.
  std::vector<Range> places;
  Deal deal;
  std::uint64_t total_bytes = 0;
};

/// Throws an `invalid` error if a stated split makes too many tasks.
Division divide(std::span<const Load> files, Split split, const SplitGoal& goal, std::uint32_t cluster_cores);

/// Gives every task all of the files, which each sees through a view of its own.
Division share_all(std::span<const Load> files, std::uint32_t tasks);

}  // namespace shoal::files
