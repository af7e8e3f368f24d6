#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/system.hpp"
#include "groups/join.hpp"
#include "wire/address.hpp"
#include "wire/stream.hpp"

/// How the ranks of a gang connect. In each pair, the higher rank calls the lower.
namespace shoal::groups {

/// What a rank tells all others.
struct Card {
  std::uint64_t place = 0;
  std::string machine;  ///< Several workers may share one.
  std::string socket_name;
  wire::Address address;
  std::ptrdiff_t cores = 1;  ///< That the rank may use.
};

/// A rank that has not connected by then is taken for lost.
inline constexpr std::chrono::seconds meeting_time{60};

struct Neighbor {
  Fd socket;
  Fd memfd;
  pid_t process = 0;
};

/// Listens on an abstract Unix socket, which leaves no file behind.
Fd listen_for_neighbors(const std::string& socket_name);

/// Trades memfds with the other ranks of this worker. The result has an entry for every rank of the gang.
std::vector<Neighbor> meet_neighbors(const Invitation& invitation, std::span<const Card> cards, int listener,
                                     int memfd);

/// Makes an authenticated stream to each rank of other workers. The result has an entry for every rank.
std::vector<std::unique_ptr<wire::Stream>> meet_distant(const Invitation& invitation,
                                                        std::span<const Card> cards, int listener);

}  // namespace shoal::groups
