#pragma once

#include "placement/ledger.hpp"

namespace shoal::placement {

/// Where a demand's batch will fit soonest, if nothing else starts there.
struct Forecast {
  std::vector<Portion> portions;
  std::optional<Time> start;  ///< Set if every task that it waits for has a time limit.
};

enum class Guessing {
  no,   ///< A task with no time limit never ends.
  yes,  ///< It is expected to run as long again as it has run.
};

/// Looks only at these nodes. Nothing if the batch would never fit on them.
std::optional<Forecast> forecast(const Ledger& ledger, const Demand& demand, std::span<const NodeId> nodes,
                                 Guessing guessing);

}  // namespace shoal::placement
