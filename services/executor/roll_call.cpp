#include "executor/roll_call.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "wire/lease_codec.hpp"
#include "wire/sockets.hpp"

namespace shoal::executor {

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
                                        msg::Slot::Reader slot, MasterPort& port) {
  const TaskIndex rank = lease.tasks.first;
  if (rank == 0) port = claim_master_port();
  const auto card = rank == 0 ? to_string(wire::Address{slot.getAdvertisedHost(), port.number}) : "";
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
