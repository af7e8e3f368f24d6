#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "placement/requests.hpp"
#include "resources/config.hpp"
#include "resources/type_table.hpp"

namespace shoal::placement {

struct QueueSnapshot {
  std::string path;
  std::uint32_t depth = 0;  ///< 0 for a queue at the top.
  bool leaf = true;
  Resources used;
  Resources guarantee;
  Resources max;
  /// What it could take now: the least of what is free and what its own and its ancestors' maximums leave.
  Resources headroom;
  std::uint32_t jobs = 0;
  std::uint64_t running_slots = 0;
  std::uint64_t waiting_tasks = 0;
  /// A leaf with a task that would fit in a guarantee, while others have borrowed the room.
  bool starved = false;
};

struct NodeSnapshot {
  NodeId id{};
  Resources capacity;
  Resources used;
  std::uint32_t running_slots = 0;
  bool draining = false;
  bool reserved = false;  ///< Room on it is being held for a large request.
};

/// The allocator's state at one moment. It refers to nothing else, so any thread may read it.
struct Snapshot {
  TypeTable types;  ///< `types.named(resources)` gives any amount below its names.
  Resources capacity;
  Resources used;
  std::vector<QueueSnapshot> queues;  ///< Each is followed by its descendants.
  std::vector<NodeSnapshot> nodes;    ///< In the order of their ids.
  std::uint64_t grants = 0;           ///< Since the start, like `preemptions`.
  std::uint64_t preemptions = 0;
};

}  // namespace shoal::placement
