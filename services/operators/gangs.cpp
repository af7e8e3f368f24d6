#include "operators/gangs.hpp"

#include "algorithms/registry.hpp"

namespace shoal::operators {

const GangRegistry& built_in_gangs() {
  static const GangRegistry gangs = algorithms::built_in();
  return gangs;
}

}  // namespace shoal::operators
