#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace shoal::sim {

/// How often each kind of thing has happened.
using Tally = std::map<std::string, std::uint64_t>;

/// Runs a few jobs through a few faults, all drawn from the seed. Throws if an invariant is broken.
void simulate(std::uint64_t seed, bool tracing, Tally& tally);

}  // namespace shoal::sim
