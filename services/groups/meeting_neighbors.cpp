#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <functional>
#include <numeric>
#include <optional>

#include "base/descriptor_passing.hpp"
#include "base/error.hpp"
#include "groups/meeting.hpp"

namespace shoal::groups {
namespace {

constexpr std::string_view cannot_meet = "cannot connect to the worker's other ranks";

/// Goes with a rank's memfd, and only to a process of the same account.
struct Greeting {
  Rank rank = 0;
  decltype(Invitation::secret) secret{};
};

struct UnixAddress {
  explicit UnixAddress(const std::string& name) : size(offsetof(sockaddr_un, sun_path) + 1) {
    size += name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  }
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t size;
};

Fd open_unix_socket() {
  return Fd(checked(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), cannot_meet));
}

/// Nothing if the other end belongs to another account.
std::optional<pid_t> own_process_at(int socket) {
  ucred other{};
  socklen_t size = sizeof other;
  checked(::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &other, &size), cannot_meet);
  return other.uid == ::geteuid() ? std::optional(other.pid) : std::nullopt;
}

bool greet(int socket, const Invitation& invitation, int memfd) {
  const Greeting greeting{invitation.rank, invitation.secret};
  return send_with_descriptors(socket, std::as_bytes(std::span(&greeting, 1)), std::array{memfd});
}

/// Takes as long wherever they differ. OpenSSL's function for that would load the library.
bool is_same_secret(const wire::SharedSecret& one, const wire::SharedSecret& other) {
  return std::transform_reduce(one.begin(), one.end(), other.begin(), 0, std::bit_or(), std::bit_xor()) == 0;
}

/// Takes the memfd, and returns whose it is. Nothing if the other end is gone, or is not of this gang.
std::optional<Rank> hear_greeting(Neighbor& neighbor, const Invitation& invitation) {
  Greeting greeting;
  auto received =
      receive_with_descriptors(neighbor.socket.get(), std::as_writable_bytes(std::span(&greeting, 1)), 1);
  if (received.lost_some) fail(Fault::failed, "{}: too many open files", cannot_meet);
  if (!received.has_message || received.descriptors.empty()) return {};
  neighbor.memfd = std::move(received.descriptors.front());
  const auto& [rank, secret] = greeting;
  if (rank >= invitation.size || !is_same_secret(secret, invitation.secret)) return {};
  return rank;
}

[[noreturn]] void fail_to_meet(Rank rank) {
  throw RankLost(rank, fmt::format("rank {} is lost: it did not join the gang", rank));
}

/// Takes calls until `awaited` has called. Callers are heard as they speak, so a silent one holds nobody up.
void await_neighbor(Rank awaited, std::vector<Neighbor>& met, std::vector<Neighbor>& callers,
                    const Invitation& invitation, int listener, int memfd) {
  const auto deadline = std::chrono::steady_clock::now() + meeting_time;
  while (!met[awaited].socket) {
    if (std::chrono::steady_clock::now() > deadline) fail_to_meet(awaited);
    std::vector<pollfd> events;
    events.reserve(callers.size() + 1);
    for (const auto& caller : callers) events.push_back({caller.socket.get(), POLLIN, 0});
    events.push_back({listener, POLLIN, 0});
    if (::poll(events.data(), events.size(), 1000) <= 0) continue;

    for (auto index = callers.size(); index-- > 0;) {
      if (events[index].revents == 0) continue;
      auto caller = std::move(callers[index]);
      callers.erase(callers.begin() + static_cast<std::ptrdiff_t>(index));
      const auto rank = hear_greeting(caller, invitation);
      if (!rank) continue;
      if (!greet(caller.socket.get(), invitation, memfd)) fail_to_meet(*rank);
      met[*rank] = std::move(caller);
    }
    if (events.back().revents == 0) continue;
    Fd socket(checked(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC), cannot_meet));
    if (const auto process = own_process_at(socket.get()))
      callers.push_back({std::move(socket), {}, *process});
  }
}

}  // namespace

Fd listen_for_neighbors(const std::string& socket_name) {
  auto listener = open_unix_socket();
  const UnixAddress address(socket_name);
  checked(::bind(listener.get(), address.get(), address.size), cannot_meet);
  checked(::listen(listener.get(), SOMAXCONN), cannot_meet);
  return listener;
}

std::vector<Neighbor> meet_neighbors(const Invitation& invitation, std::span<const Card> cards, int listener,
                                     int memfd) {
  std::vector<Neighbor> met(cards.size());
  std::vector<Neighbor> callers;
  for (Rank rank = 0; rank < cards.size(); ++rank) {
    if (cards[rank].place != invitation.place || rank == invitation.rank) continue;
    if (rank > invitation.rank) {
      await_neighbor(rank, met, callers, invitation, listener, memfd);
      continue;
    }
    // One call at a time, since the kernel limits the descriptors that an account has in flight.
    auto& neighbor = met[rank];
    neighbor.socket = open_unix_socket();
    const UnixAddress address(cards[rank].socket_name);
    if (TEMP_FAILURE_RETRY(::connect(neighbor.socket.get(), address.get(), address.size)) < 0)
      fail_to_meet(rank);
    const auto process = own_process_at(neighbor.socket.get());
    if (!process || !greet(neighbor.socket.get(), invitation, memfd) ||
        hear_greeting(neighbor, invitation) != rank)
      fail_to_meet(rank);
    neighbor.process = *process;
  }
  return met;
}

}  // namespace shoal::groups
