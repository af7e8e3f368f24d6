#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/ids.hpp"
#include "files/spec.hpp"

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

Load load_of(const Input& input, std::string_view path, std::uint64_t size_bytes);

/// Whether each file is a split of its own.
bool splits_by_file(const Input& input);

struct Deal {
  std::uint64_t splits = 1;
  std::uint64_t split_bytes = 1;
  std::uint32_t tasks = 1;

  /// The task's part of the axis.
  [[nodiscard]] Range share(TaskIndex task) const;
};

struct Layout {
  /// Each file's part of the axis: a position for each byte, or just one if the file is read whole.
  std::vector<Range> places;
  Deal deal;
  std::uint64_t total_bytes = 0;
};

/// Throws an `invalid` error if a stated split makes too many tasks.
Layout lay_out(std::span<const Load> files, const Input& input, const SplitGoal& goal,
               std::uint32_t cluster_cores);

}  // namespace shoal::files
