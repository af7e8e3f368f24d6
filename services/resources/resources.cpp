#include "resources/resources.hpp"

#include <cmath>

namespace shoal {

std::uint32_t times_fitting(const Resources& request, const Resources& room, std::uint32_t limit) {
  Amount times = limit;
  for (ResourceType type = 0; type < max_resource_types; ++type) {
    if (request[type] > 0) times = std::min(times, room[type] / request[type]);
  }
  return static_cast<std::uint32_t>(std::max<Amount>(times, 0));
}

Resources rarest_first(const Resources& need, const Resources& room) {
  const TypeSet lacking = need.beyond(max(room, {})) >> memory_type;
  if (lacking == 0) return need;
  return lacking == 1 ? need.with(cpu_type, 0) : need.with(cpu_type, 0).with(memory_type, 0);
}

Resources fraction_of(const Resources& whole, double fraction) {
  if (fraction >= 1) return whole;
  return Resources::from(
      [&](ResourceType type) { return std::llround(static_cast<double>(whole[type]) * fraction); });
}

}  // namespace shoal
