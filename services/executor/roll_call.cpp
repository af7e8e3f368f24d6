#include "executor/roll_call.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>

#include "wire/lease_codec.hpp"
#include "wire/sockets.hpp"

namespace shoal::executor {
namespace {

/// Takes a port that is free on all of this machine's addresses. Nothing listens on it.
Fd take_free_port() {
  constexpr std::string_view what = "cannot find a free MASTER_PORT";
  Fd socket(::socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int only_v6 = 0;
  const sockaddr_in6 any_v6{.sin6_family = AF_INET6};
  if (socket && ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &only_v6, sizeof only_v6) == 0 &&
      ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&any_v6), sizeof any_v6) == 0) {
    return socket;
  }
  socket.reset(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), what));
  const sockaddr_in any_v4{.sin_family = AF_INET};
  checked(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&any_v4), sizeof any_v4), what);
  return socket;
}

}  // namespace

std::vector<std::string> exchange_cards(WorkerLink& link, const Lease& lease, const std::string& card) {
  link.send(card.size(), [&](msg::Message::Builder out) {
    auto message = out.initCard();
    wire::encode_lease(lease, message.initLease());
    message.setBytes(as_data(card));
  });
  const auto answer = link.receive();
  std::vector<std::string> cards;
  for (const auto each : answer->getRoster().getCards()) cards.emplace_back(view(each));
  return cards;
}

std::vector<std::string> gang_variables(WorkerLink& link, msg::Stage::Reader stage, const Lease& lease,
                                        msg::Slot::Reader slot) {
  const TaskIndex rank = lease.tasks.first;
  // It stays taken until the commands are about to start.
  const Fd port = rank == 0 ? take_free_port() : Fd();
  const auto card =
      port ? to_string(wire::Address{slot.getAdvertisedHost(), wire::local_address(port.get()).port}) : "";
  const auto master = wire::parse_address(exchange_cards(link, lease, card).at(0));

  const auto workers = numbers_of(stage.getGang().getWorkers());
  return {fmt::format("SHOAL_RANK={}", rank),
          fmt::format("SHOAL_SIZE={}", workers.size()),
          fmt::format("RANK={}", rank),
          fmt::format("WORLD_SIZE={}", workers.size()),
          fmt::format("LOCAL_RANK={}", std::count(workers.begin(), workers.begin() + rank, workers.at(rank))),
          fmt::format("LOCAL_WORLD_SIZE={}", std::ranges::count(workers, workers.at(rank))),
          fmt::format("MASTER_ADDR={}", master.host),
          fmt::format("MASTER_PORT={}", master.port)};
}

}  // namespace shoal::executor
