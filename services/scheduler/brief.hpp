#pragma once

#include "scheduler/cluster.hpp"

namespace shoal::scheduler {

/// For a runnable stage whose reader's width is decided.
Brief make_brief(const JobGraph& graph, StageId stage, const NamedResources& resources,
                 const Cluster& cluster);

/// The nodes that hold much of a runnable stage's input, the most first.
std::vector<placement::NodeId> nodes_near_input(const JobGraph& graph, StageIndex stage,
                                                const Cluster& cluster);

}  // namespace shoal::scheduler
