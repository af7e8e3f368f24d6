#pragma once

#include <optional>
#include <string>
#include <vector>

#include "resources/named.hpp"

namespace shoal::worker {

/// What this process may use of its machine.
struct Machine {
  /// `cpu` and `memory`, and `gpu` if there are any. A CPU quota may give `cpu` a fraction, but it is at
  /// least 1.
  NamedResources resources;
  /// For each GPU, what names it in `CUDA_VISIBLE_DEVICES`.
  std::vector<std::string> gpu_ids;
};

/// Where the facts about a machine come from.
struct MachineView {
  std::string root;  ///< Stands before `/proc`, `/sys` and `/dev`.
  int affinity_cores = 1;
  std::optional<std::string> cuda_visible_devices;
};

/// Cores within the affinity mask and the cgroups' quotas, memory within their limits, and the NVIDIA GPUs
/// that have a device node and that the process's own `CUDA_VISIBLE_DEVICES` allows.
Machine discover_machine();
Machine discover_machine(const MachineView& view);

}  // namespace shoal::worker
