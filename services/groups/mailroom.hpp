#pragma once

#include <algorithm>
#include <memory>
#include <optional>

#include "groups/agreement.hpp"
#include "groups/early.hpp"
#include "groups/list.hpp"
#include "groups/pool.hpp"

namespace shoal::groups {

/// What a rank's conversations with all its peers have in common.
struct Mailroom {
  Mailroom(Rank own_rank, Rank size, std::shared_ptr<Pool> own_pool)
      : rank(own_rank),
        window_bytes(std::clamp(8 * mib / size, 32 * kib, mib)),
        pool(std::move(own_pool)),
        agreement(own_rank),
        store(4 * window_bytes * size) {}

  Rank rank;
  /// How much one rank may have sent eagerly to another that the other has not yet received.
  std::uint64_t window_bytes;
  std::shared_ptr<Pool> pool;
  Agreement agreement;
  EarlyStore store;
  List<Transfer> from_anyone;  ///< Posted receives for `any_rank`.
  std::uint64_t receives_posted = 0;
  std::uint64_t early_collectives = 0;  ///< How many early messages belong to collective calls.
  Rank departures = 0;
  /// Whether a sender has a core of its own on which to help with a copy.
  bool senders_can_help = false;
  bool many_neighbors = false;  ///< More than one.
  /// Overrules the measuring of whether neighbors run on other dies.
  std::optional<bool> dies_apart;
  GroupTraffic traffic;
};

}  // namespace shoal::groups
