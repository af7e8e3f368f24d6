#include "scheduler/task_set.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace shoal::scheduler {

TEST_CASE("a task set agrees with a table of every task, and keeps its runs as long as they can be") {
  constexpr TaskIndex count = 60;
  std::mt19937 random(1);
  TaskSet set;
  std::vector<std::optional<Tries>> table(count);
  for (int step = 0; step < 3000; ++step) {
    const auto first = static_cast<TaskIndex>(random() % count);
    const TaskRange range{first, std::min<TaskIndex>(count, first + random() % 12)};
    set.remove(range);
    std::optional<Tries> tries;
    if (random() % 3 != 0) {
      tries = Tries{.attempt = static_cast<std::uint32_t>(random() % 2)};
      set.add({range, *tries});
    }
    std::fill(table.begin() + range.first, table.begin() + range.end, tries);

    REQUIRE(set.size() == std::ranges::count_if(table, [](auto& entry) { return entry.has_value(); }));
    auto start = static_cast<TaskIndex>(random() % count);
    const auto run = set.first_within({start, count});
    while (start < count && !table[start]) ++start;
    auto end = start;
    while (end < count && table[end] == table[start]) ++end;
    REQUIRE(run.has_value() == (start < count));
    if (run) REQUIRE((run->range == TaskRange{start, end} && run->tries == table[start]));
  }
}

}  // namespace shoal::scheduler
