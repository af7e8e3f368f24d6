#include "files/division.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/units.hpp"
#include "files/names.hpp"

namespace shoal::files {
namespace {

constexpr std::uint64_t most_listed_tasks = 1'000'000'000;
constexpr std::uint64_t command_split_bytes = 32 * mib;
constexpr std::uint64_t least_share_bytes = mib;
constexpr std::uint64_t most_share_bytes = 256 * mib;
/// Opening a file costs about as much as working through this many bytes, so a host of tiny files spreads
/// too.
constexpr std::uint64_t opening_bytes = 4 * kib;
constexpr std::uint64_t typical_compression_ratio = 4;

/// A file that is read whole weighs at most one split, since a longer stretch would only make idle tasks.
std::uint64_t weight_of(const Load& file, std::uint64_t split_bytes) {
  return std::max<std::uint64_t>(1, file.divisible ? file.bytes : std::min(file.bytes, split_bytes));
}

/// A file that is read whole goes to the task that has its middle.
Range place_at(std::uint64_t begin, std::uint64_t weight, const Load& file) {
  if (file.divisible) return {begin, begin + weight};
  return {begin + weight / 2, begin + weight / 2 + 1};
}

Division one_split_a_file(std::span<const Load> files) {
  Division division{.deal = {.splits = files.size()}};
  for (std::uint64_t i = 0; i < files.size(); ++i) division.places.push_back({i, i + 1});
  return division;
}

/// Fills splits of a given size. A file that does not fit in the rest of one starts the next, so a small file
/// is never cut.
Division packed(std::span<const Load> files, std::uint64_t split_bytes, std::uint64_t gap_bytes) {
  Division division{.deal = {.splits = 0, .split_bytes = split_bytes}};
  std::uint64_t position = 0;
  for (const auto& file : files) {
    const auto weight = weight_of(file, split_bytes);
    if (weight > split_bytes - position % split_bytes) position = round_up(position, split_bytes);
    division.places.push_back(place_at(position, weight, file));
    division.deal.splits = divide_up(position + weight, split_bytes);
    position = std::min(position + weight + gap_bytes, division.deal.splits * split_bytes);
  }
  return division;
}

std::uint64_t tasks_for_cores(std::uint64_t bytes, std::uint64_t cores) {
  if (bytes < cores * least_share_bytes) return std::max<std::uint64_t>(1, bytes / least_share_bytes);
  return std::min(most_listed_tasks, round_up(divide_up(bytes, most_share_bytes), cores));
}

/// Makes near-equal shares: each position on the axis is a split.
Division balanced(std::span<const Load> files, std::uint64_t total_bytes, std::uint32_t stated_tasks,
                  std::uint32_t cores) {
  const auto work_bytes = total_bytes + files.size() * opening_bytes;
  const auto tasks = stated_tasks != 0 ? stated_tasks : tasks_for_cores(work_bytes, std::max(cores, 1U));
  const auto share_bytes = std::max<std::uint64_t>(1, divide_up(work_bytes, tasks));
  Division division;
  std::uint64_t length = 0;
  for (const auto& file : files) {
    // Where tasks outnumber files, the gaps shrink so that no share falls into one.
    if (length != 0) length += std::min(opening_bytes, total_bytes / tasks);
    const auto weight = weight_of(file, share_bytes);
    division.places.push_back(place_at(length, weight, file));
    length += weight;
  }
  const auto busy_tasks = std::clamp<std::uint64_t>((length + share_bytes / 2) / share_bytes, 1, tasks);
  division.deal = {.splits = length, .tasks = static_cast<std::uint32_t>(busy_tasks)};
  return division;
}

Division one_task_a_split(Division division, const SplitGoal& goal) {
  if (goal.tasks == 0 && division.deal.splits > most_listed_tasks) {
    fail(Fault::invalid, "a split of {} makes {} tasks, and the limit is {}; state a larger split",
         format_size(division.deal.split_bytes), division.deal.splits, most_listed_tasks);
  }
  division.deal.tasks = std::clamp<std::uint64_t>(division.deal.splits, 1, most_listed_tasks);
  return division;
}

std::uint64_t total_bytes_of(std::span<const Load> files) {
  std::uint64_t bytes = 0;
  for (const auto& file : files) bytes += file.bytes;
  return bytes;
}

}  // namespace

Load load_of(const FormatDefinition& format, std::string_view path, std::uint64_t size_bytes) {
  using enum FormatDefinition::Kind;
  if (format.kind == stream || compression_of(path) == Compression::none) {
    return {.bytes = size_bytes, .divisible = format.kind == divisible};
  }
  return {.bytes = size_bytes * typical_compression_ratio, .divisible = false};
}

Range Deal::share(TaskIndex task) const {
  // splits * index / tasks, rounded up, in steps that cannot overflow.
  const auto start_of = [&](std::uint64_t index) {
    return (splits / tasks * index + divide_up(splits % tasks * index, tasks)) * split_bytes;
  };
  return {start_of(task), start_of(std::uint64_t{task} + 1)};
}

Division divide(std::span<const Load> files, Split split, const SplitGoal& goal,
                std::uint32_t cluster_cores) {
  const auto total_bytes = total_bytes_of(files);
  Division division;
  if (split.rule == Split::Rule::file) {
    division = one_task_a_split(one_split_a_file(files), goal);
  } else if (split.rule == Split::Rule::size) {
    division = one_task_a_split(packed(files, split.size_bytes, 0), goal);
  } else if (goal.for_command && goal.tasks == 0) {
    division = one_task_a_split(packed(files, command_split_bytes, opening_bytes), goal);
  } else {
    division = balanced(files, total_bytes, goal.tasks, cluster_cores);
  }
  if (goal.tasks != 0) division.deal.tasks = goal.tasks;
  division.total_bytes = total_bytes;
  return division;
}

Division share_all(std::span<const Load> files, std::uint32_t tasks) {
  return {.places = std::vector<Range>(files.size(), {0, tasks}),
          .deal = {.splits = tasks, .tasks = tasks},
          .total_bytes = total_bytes_of(files)};
}

}  // namespace shoal::files
