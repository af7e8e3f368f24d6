#pragma once

#include "blocks/frame.hpp"
#include "scheduler/commands.hpp"
#include "wire/trust.hpp"
#include "worker/supervisor.hpp"

/// What passes between the scheduler and its workers, and what the scheduler stores.
namespace shoal::protocol {

using blocks::Arenas;
using blocks::Frame;

/// For a message whose one field is a number or nothing: `simple(arenas, &Builder::setStop, 7)`.
template <class Value>
Frame simple(const Arenas& arenas, void (msg::Message::Builder::*set)(Value),
             std::type_identity_t<Value> value = {}) {
  return Frame::encode(arenas, 0, [&](msg::Message::Builder out) { (out.*set)(value); });
}

/// Room for a list of names with their amounts or values.
template <class Map>
std::size_t bytes_for(const Map& map) {
  std::size_t bytes = 0;
  for (const auto& [name, value] : map) {
    bytes += 32 + name.size();
    if constexpr (requires { value.size(); }) bytes += value.size();
  }
  return bytes;
}

Frame encode_hello(const Arenas& arenas, const scheduler::WorkerOffer& offer,
                   const std::deque<Frame>& reports, const std::vector<Lease>& leases,
                   const std::vector<std::uint64_t>& jobs);
/// Throws an `invalid` error for a worker of another protocol version, or an impossible offer.
scheduler::WorkerOffer decode_offer(msg::Hello::Reader hello);
Frame encode_welcome(const Arenas& arenas, Epoch epoch, bool adopted, Duration timeout);

/// It draws a gang's secret.
Frame encode(const Arenas& arenas, const scheduler::Brief& brief, msg::StoredJob::Reader job, Epoch epoch);
Frame encode(const Arenas& arenas, const Lease& lease);
worker::Assignment decode_assignment(msg::Lease::Reader lease, msg::Stage::Reader stage);
/// What the worker's executors are told of it.
struct WorkerNames {
  std::string name;
  std::string listen_host;
  std::string advertised_host;
};
Frame encode(const Arenas& arenas, const worker::Assign& assign, const WorkerNames& worker);

/// A longer one is an error.
inline constexpr std::size_t max_card_bytes = 2048;
scheduler::Card decode(msg::Card::Reader card);
Frame encode(const Arenas& arenas, const scheduler::Roster& roster);

void encode(const std::vector<blocks::OutputName>& names, capnp::List<msg::Fetch::OutputName>::Builder out);
std::vector<blocks::OutputName> decode(capnp::List<msg::Fetch::OutputName>::Reader names);
Frame encode(const Arenas& arenas, const scheduler::Release& release);

Frame encode(const Arenas& arenas, const scheduler::Move& move);
Frame encode_moved(const Arenas& arenas, const scheduler::Moved& moved, const std::string& problem = {});
scheduler::Moved decode(msg::Move::Reader move);

Frame encode(const Arenas& arenas, const wire::Trust& trust);
wire::Trust decode(msg::Trust::Reader trust);

Frame encode(const Arenas& arenas, const worker::ReportEnd& end);
scheduler::Report decode(msg::Report::Reader report);

Frame encode_printed(const Arenas& arenas, JobId job, scheduler::PrintPosition position);
scheduler::PrintPosition decode(msg::Printed::Reader printed);

Frame encode(const Arenas& arenas, const scheduler::Record& record);
scheduler::JournalEntry decode_journal_entry(const Frame& frame);

}  // namespace shoal::protocol
