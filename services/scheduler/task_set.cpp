#include "scheduler/task_set.hpp"

#include <algorithm>
#include <cassert>

namespace shoal::scheduler {

void TaskSet::add(Tasks tasks) {
  auto& [range, tries] = tasks;
  if (range.empty()) return;
  assert(!first_within(range));
  size_ += range.size();
  if (const auto before = runs_.find(range.first); before != runs_.end() && before->second.tries == tries) {
    range.first = before->second.range.first;
    runs_.erase(before);
  }
  const auto after = runs_.upper_bound(range.end);
  if (after != runs_.end() && after->second.range.first == range.end && after->second.tries == tries) {
    after->second.range.first = range.first;
  } else {
    runs_.emplace(range.end, tasks);
  }
}

void TaskSet::remove(TaskRange range) {
  while (const auto part = first_within(range)) {
    const auto run = runs_.upper_bound(part->range.first);
    const Tasks before{{run->second.range.first, part->range.first}, part->tries};
    run->second.range.first = part->range.end;
    if (run->second.range.empty()) runs_.erase(run);
    if (!before.range.empty()) runs_.emplace(before.range.end, before);
    size_ -= part->range.size();
  }
}

std::optional<Tasks> TaskSet::first_within(TaskRange range) const {
  const auto run = runs_.upper_bound(range.first);
  if (run == runs_.end()) return {};
  const auto& [whole, tries] = run->second;
  const TaskRange part{std::max(whole.first, range.first), std::min(whole.end, range.end)};
  if (part.empty()) return {};
  return Tasks{part, tries};
}

}  // namespace shoal::scheduler
