#include "placement/forecast.hpp"

namespace shoal::placement {
namespace {

struct Outlook {
  Resources room;
  std::uint32_t tasks = 0;
  bool guessed = false;  ///< `room` counts on a task with no time limit.
};

struct Ending {
  Time time;
  std::uint32_t outlook = 0;
  SlotId slot{};

  auto operator<=>(const Ending&) const = default;
};

}  // namespace

std::optional<Forecast> forecast(const Ledger& ledger, const Demand& demand, std::span<const NodeId> nodes,
                                 Guessing guessing) {
  const Resources& request = demand.shape->request;
  std::vector<Outlook> outlooks(nodes.size());
  std::uint32_t missing = demand.batch();
  bool guessed = false;
  const auto recount = [&](Outlook& outlook) {
    const std::uint32_t more = times_fitting(request, outlook.room, outlook.tasks + missing) - outlook.tasks;
    outlook.tasks += more;
    missing -= more;
    guessed = guessed || (more > 0 && outlook.guessed);
  };

  std::vector<Ending> endings;
  for (std::uint32_t index = 0; index < nodes.size(); ++index) {
    const Node& node = ledger.nodes[nodes[index]];
    outlooks[index].room = node.free;
    recount(outlooks[index]);
    for (const SlotId id : node.slots) prefetch(&ledger.nodes.slots[id], sizeof(Slot));
    for (const SlotId id : node.slots) {
      const Slot& slot = ledger.nodes.slots[id];
      if (slot.shape->timed) {
        endings.push_back({slot.latest_end(), index, id});
      } else if (guessing == Guessing::yes) {
        endings.push_back({ledger.now + (ledger.now - slot.start), index, id});
      }
    }
  }

  // A heap, because the first few endings are often enough.
  Time start = ledger.now;
  std::ranges::make_heap(endings, std::greater{});
  for (; missing > 0 && !endings.empty(); endings.pop_back()) {
    std::ranges::pop_heap(endings, std::greater{});
    const Slot& slot = ledger.nodes.slots[endings.back().slot];
    Outlook& outlook = outlooks[endings.back().outlook];
    const TypeSet lacking = request.beyond(outlook.room - request * outlook.tasks);
    if (!slot.shape->timed && (slot.shape->types & lacking) == 0) continue;
    outlook.room = outlook.room + slot.request();
    outlook.guessed = outlook.guessed || !slot.shape->timed;
    start = std::max(start, endings.back().time);
    recount(outlook);
  }
  if (missing > 0) return {};

  Forecast result;
  if (!guessed) result.start = start;
  for (std::uint32_t index = 0; index < nodes.size(); ++index) {
    if (outlooks[index].tasks > 0) result.portions.push_back({nodes[index], outlooks[index].tasks});
  }
  return result;
}

}  // namespace shoal::placement
