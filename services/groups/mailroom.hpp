#pragma once

#include <algorithm>
#include <memory>
#include <optional>

#include "groups/agreement.hpp"
#include "groups/early.hpp"
#include "groups/pool.hpp"
#include "groups/wait_graph.hpp"

namespace shoal::groups {

/// What a rank's conversations with all its peers have in common.
struct Mailroom {
  Mailroom(Rank own_rank, Rank size, std::shared_ptr<Pool> own_pool)
      : rank(own_rank),
        window_bytes(std::clamp(8 * mib / size, 32 * kib, mib)),
        pool(std::move(own_pool)),
        agreement(own_rank),
        store(4 * window_bytes * size),
        waits(own_rank, size) {}

  Rank rank;
  /// How much one rank may have sent eagerly to another that the other has not yet received.
  std::uint64_t window_bytes;
  std::shared_ptr<Pool> pool;
  Agreement agreement;
  EarlyStore store;
  Index<Early, &Early::by_tag, &Early::tag_key> early;
  Posted from_anyone;  ///< Receives for `any_rank`.
  std::uint64_t receives_posted = 0;
  WaitGraph waits;
  bool news_of_waits = false;  ///< An inquiry is to be answered, or a search can go on.
  /// How long a blocked rank waits before each search for a deadlock, in `Waiter`'s stalls.
  std::uint64_t stalls_per_search = 10;
  Rank departures = 0;
  /// Whether a sender has a core of its own on which to help with a copy.
  bool senders_can_help = false;
  bool many_neighbors = false;  ///< More than one.
  /// Overrules the measuring of whether neighbors run on other dies.
  std::optional<bool> dies_apart;
  GroupTraffic traffic;
  std::uint64_t shared_bytes = 0;  ///< Sent to ranks on this worker.
  std::uint64_t collectives = 0;
};

}  // namespace shoal::groups
