#include "gangs.hpp"

#include "groups/team.hpp"

namespace shoal::test {

void pretend_cores(const Group& group, bool dies_apart) {
  auto& room = group.team().engine->room();
  room.senders_can_help = true;
  room.dies_apart = dies_apart;
}

}  // namespace shoal::test
