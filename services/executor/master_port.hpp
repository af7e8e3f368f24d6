#pragma once

#include <cstdint>

#include "base/system.hpp"

namespace shoal::executor {

/// A TCP port that is free on all of this machine's addresses, for a command to bind later. The kernel does
/// not give it to other sockets by chance, and while this lives no other gang gets it.
struct MasterPort {
  std::uint16_t number = 0;
  Fd claim;
};

MasterPort claim_master_port();

}  // namespace shoal::executor
