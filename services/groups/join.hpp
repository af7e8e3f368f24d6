#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "groups/activity.hpp"
#include "shoal/group.hpp"

namespace shoal::groups {

/// All that a rank needs to find the others.
struct Invitation {
  Rank rank = 0;
  Rank size = 1;
  std::array<unsigned char, 32> secret{};
  /// Equal for the ranks of one worker, which share memory. Others are reached by TCP.
  std::uint64_t place = 0;
  /// Set if every rank has this place, so that no port need be opened.
  bool one_place = false;
  std::string listen_host = "127.0.0.1";
  std::string advertise_host = "127.0.0.1";
  /// If false, TCP goes in the clear once it is authenticated.
  bool encrypt = true;
  /// What pool buffers and declared calls may take. 0 stands for the machine's memory.
  std::uint64_t memory_bytes = 0;
  /// Gives this rank's card of a few hundred bytes, and returns all ranks' cards in rank order. Called once.
  std::function<std::vector<std::string>(const std::string& card)> exchange;
};

std::uint64_t machine_memory_bytes();

/// Connects to all other ranks. Throws `RankLost` if one has gone meanwhile.
Group join(const Invitation& invitation);

/// Leaves in good order, when the rank's work has succeeded. It waits until all ranks leave, and throws if
/// one is lost first, or if something was sent to this rank that it never took. Ranks that wait for this one
/// fail.
void leave(const Group& world);

/// Leaves at once, when the rank's work has failed: the others' calls throw a `RankLost` that gives the
/// reason. Dropping the last handle on a group does the same with no reason. After `leave` it does nothing.
///
/// Both close every socket. The shared memory goes with the last `Group`, `Request` and `PoolBuffer`.
void abandon(const Group& world, const std::string& reason) noexcept;

Activity activity_of(const Group& world);

}  // namespace shoal::groups
