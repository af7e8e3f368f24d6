#pragma once

#include <string>
#include <vector>

#include "executor/master_port.hpp"
#include "executor/worker_link.hpp"

/// How the ranks of a gang find each other.
namespace shoal::executor {

/// Gives this rank's card, and returns those of all ranks once all have given theirs.
std::vector<std::string> exchange_cards(WorkerLink& link, const Lease& lease, const std::string& card);

/// `NAME=VALUE` for a command's rank. It returns once all ranks are about to start. Rank 0 sets `port`,
/// which is to be kept while its command runs.
std::vector<std::string> gang_variables(WorkerLink& link, msg::Stage::Reader stage, const Lease& lease,
                                        msg::Slot::Reader slot, MasterPort& port);

}  // namespace shoal::executor
