#pragma once

#include "simulator/report.hpp"
#include "simulator/scenario.hpp"

namespace shoal::simulator {

/// Runs the scenario through a `placement::Allocator` on a virtual clock, until nothing more can happen.
/// Throws an `invalid` error, with the line, for a job or a node that the allocator refuses.
Report simulate(const Scenario& scenario);

}  // namespace shoal::simulator
