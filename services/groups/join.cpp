#include "groups/join.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "base/error.hpp"
#include "groups/meeting.hpp"
#include "groups/shared_link.hpp"
#include "groups/socket_link.hpp"
#include "groups/team.hpp"
#include "wire/sockets.hpp"

namespace shoal::groups {
namespace {

/// Changes with the headers, the rings or the algorithms' messages.
constexpr std::string_view card_version = "shoal-group-5";

/// With more, a doorbell is cheaper than trying each ring. It adds a cache miss to each message, but a rank
/// that shares its core finds its caches cold anyway.
constexpr Rank max_tried_rings = 32;
constexpr Rank max_tried_rings_when_crowded = 4;

constexpr std::ptrdiff_t max_yielding_ranks_per_core = 16;

std::string write_card(const Card& card) {
  return fmt::format("{} {} {} {} {} {} {}", card_version, card.place, card.machine, card.cores,
                     card.socket_name, card.address.host, card.address.port);
}

std::vector<Card> read_cards(const std::vector<std::string>& texts, const Invitation& invitation) {
  if (texts.size() != invitation.size)
    fail(Fault::failed, "a gang of {} ranks got {} cards", invitation.size, texts.size());
  std::vector<Card> cards;
  for (const auto& text : texts) {
    std::istringstream words(text);
    std::string version;
    auto& card = cards.emplace_back();
    words >> version >> card.place >> card.machine >> card.cores >> card.socket_name >> card.address.host >>
        card.address.port;
    if (!words || version != card_version) {
      fail(Fault::failed,
           "ranks {} and {} run different versions of Shoal; install the same one on every worker",
           invitation.rank, cards.size() - 1);
    }
  }
  return cards;
}

std::string this_machine() {
  const auto id = read_file("/proc/sys/kernel/random/boot_id", kib);
  return id.substr(0, id.find('\n'));
}

std::ptrdiff_t usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                           : ::sysconf(_SC_NPROCESSORS_ONLN);
}

/// Every rank finds the same for a card.
Crowding crowding_at(const Card& card, std::span<const Card> cards) {
  const auto ranks = std::ranges::count(cards, card.machine, &Card::machine);
  if (ranks <= card.cores) return Crowding::none;
  return ranks <= max_yielding_ranks_per_core * card.cores ? Crowding::some : Crowding::heavy;
}

void connect_neighbors(Engine::Parts& parts, const Invitation& invitation, std::span<const Card> cards,
                       int listener) {
  const auto neighbors_before = [&](std::size_t rank) {
    return static_cast<Rank>(std::ranges::count(cards.first(rank), invitation.place, &Card::place));
  };
  const auto neighbors = neighbors_before(cards.size());
  parts.pool =
      std::make_shared<Pool>(invitation.rank, neighbors,
                             invitation.memory_bytes != 0 ? invitation.memory_bytes : machine_memory_bytes());
  if (neighbors > (parts.crowding == Crowding::none ? max_tried_rings : max_tried_rings_when_crowded))
    parts.pool->memory().doorbell().put_to_use();
  auto met = meet_neighbors(invitation, cards, listener, parts.pool->memfd());
  met[invitation.rank].process = ::getpid();

  const SharedLink::End own{parts.pool->memory(), neighbors_before(invitation.rank)};
  for (Rank rank = 0; rank < cards.size(); ++rank) {
    if (cards[rank].place != invitation.place) continue;
    auto& connection = parts.connections[rank];
    if (rank != invitation.rank)
      connection.mapping = std::make_unique<SharedMemory>(met[rank].memfd.get(), neighbors);
    const auto& memory = connection.mapping ? *connection.mapping : own.memory;
    connection.pool = memory.pool();
    connection.process = met[rank].process;
    connection.link = std::make_unique<SharedLink>(own, SharedLink::End{memory, neighbors_before(rank)},
                                                   std::move(met[rank].socket));
  }
}

/// Within a machine there is no network to congest, and pacing such as BBR's only holds the bytes back. Every
/// kernel has Reno, and allows it to all.
void stop_pacing(int socket) {
  constexpr std::string_view reno = "reno";
  ::setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, reno.data(), reno.size());
}

void connect_distant(Engine::Parts& parts, const Invitation& invitation, std::span<const Card> cards,
                     int listener) {
  if (std::ranges::all_of(cards, [&](const Card& card) { return card.place == invitation.place; })) return;
  const auto pipe = invitation.encrypt ? nullptr : std::make_shared<PagePipe>();
  auto streams = meet_distant(invitation, cards, listener);
  for (Rank rank = 0; rank < cards.size(); ++rank) {
    if (!streams[rank]) continue;
    if (cards[rank].machine == cards[invitation.rank].machine) stop_pacing(streams[rank]->fd());
    parts.connections[rank].link = std::make_unique<SocketLink>(std::move(streams[rank]), pipe);
  }
}

}  // namespace

std::uint64_t machine_memory_bytes() { return ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE); }

Group join(const Invitation& invitation) {
  Card own{invitation.place, this_machine(), fmt::format("shoal-rank-{:016x}", random_u64()), {"-", 0}};
  own.cores = usable_cores();
  const auto unix_listener = listen_for_neighbors(own.socket_name);
  Fd tcp_listener;
  if (!invitation.one_place) {
    tcp_listener = wire::listen_on({invitation.listen_host, 0});
    own.address = {invitation.advertise_host, wire::local_address(tcp_listener.get()).port};
  }
  const auto cards = read_cards(invitation.exchange(write_card(own)), invitation);

  Engine::Parts parts{.rank = invitation.rank, .connections = std::vector<Connection>(cards.size())};
  parts.crowding = crowding_at(own, cards);
  connect_neighbors(parts, invitation, cards, unix_listener.get());
  connect_distant(parts, invitation, cards, tcp_listener.get());

  std::vector<Team::Member> members;
  members.reserve(cards.size());
  for (const auto& card : cards)
    members.push_back({static_cast<Rank>(members.size()), card.place, crowding_at(card, cards)});
  return Group(std::make_shared<Team>(std::make_shared<Engine>(std::move(parts)), 0, std::move(members)));
}

void leave(const Group& world) { world.team().engine->leave(); }

void abandon(const Group& world, const std::string& reason) noexcept {
  world.team().engine->end(std::make_exception_ptr(Error(Fault::failed, reason)));
}

Activity activity_of(const Group& world) { return world.team().engine->activity(); }

}  // namespace shoal::groups
