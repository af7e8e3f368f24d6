#include "executor/gang_rank.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "executor/checkpoint_folder.hpp"
#include "executor/gang_inputs.hpp"
#include "executor/roll_call.hpp"
#include "executor/task_log.hpp"
#include "groups/join.hpp"
#include "programs/description.hpp"

namespace shoal::executor {
namespace {

groups::Invitation invitation_for(msg::Stage::Reader stage, const Lease& lease, msg::Slot::Reader slot,
                                  WorkerLink& link) {
  const auto workers = numbers_of(stage.getGang().getWorkers());
  groups::Invitation invitation{
      .rank = lease.tasks.first,
      .size = stage.getTasks(),
      .place = raw(lease.worker),
      .one_place = std::ranges::count(workers, raw(lease.worker)) == std::ssize(workers),
      .listen_host = slot.getListenHost(),
      .advertise_host = slot.getAdvertisedHost(),
      .encrypt = stage.getEncryptData(),
      .memory_bytes = slot.getMemoryBytes(),
      .exchange = [&](const std::string& card) { return exchange_cards(link, lease, card); }};
  const auto secret = stage.getGang().getSecret();
  if (secret.size() != invitation.secret.size()) fail(Fault::failed, "the gang has no secret");
  std::ranges::copy(secret, invitation.secret.begin());
  return invitation;
}

}  // namespace

std::uint64_t run_gang_rank(msg::Stage::Reader stage, const Lease& lease, msg::Slot::Reader slot,
                            const Facilities& facilities, Source& blocks, Sink& output) {
  const auto call = stage.getWork().getChain().getGangCall().getCall();
  const auto& gangs = facilities.repertoire.gangs;
  const auto gang = gangs.find(view(call.getName()));
  if (gang == gangs.end()) programs::fail_to_find(view(call.getName()));
  const Options options = options_of(call);
  std::uint64_t block_bytes_read = 0;
  auto inputs =
      open_gang_inputs(stage, lease.tasks.first, blocks, facilities.repertoire.formats, block_bytes_read);

  TaskLog log(facilities.link, lease, stage.getName(), lease.tasks.first);
  Group group = groups::join(invitation_for(stage, lease, slot, facilities.link));
  try {
    programs::run_rank(gang->second, {group, options, slot.getMemoryBytes(), std::move(inputs), output,
                                      [&] { return make_checkpoint_folder(stage); },
                                      [&](std::string_view text) { log.add(text); }});
    groups::leave(group);
  } catch (const std::exception& error) {
    groups::abandon(group, error.what());
    facilities.meter.add({.group = groups::activity_of(group)});
    throw;
  }
  facilities.meter.add({.group = groups::activity_of(group)});
  return block_bytes_read;
}

}  // namespace shoal::executor
