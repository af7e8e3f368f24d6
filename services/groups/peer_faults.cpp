// How a peer's disagreement, departure or death is found, and put into words.
#include "base/error.hpp"
#include "groups/peer.hpp"

namespace shoal::groups {

void Peer::check_fit(const Transfer& transfer, const Header& message) const {
  const auto& call = transfer.frame.header.signature;
  if (call.collective() && call != message.signature) room_.agreement.disagree(call, rank_, message);
  const auto room_bytes = transfer.region.bytes;
  if (transfer.role == Transfer::Role::borrow_any) {
    if (message.bytes % transfer.element_bytes == 0) return;
    fail(Fault::failed, "rank {} sends {} bytes, but rank {} expects elements of {} bytes in {}", rank_,
         message.bytes, room_.rank, transfer.element_bytes, describe_call(transfer.frame.header));
  }
  if (call.collective() ? message.bytes == room_bytes : message.bytes <= room_bytes) return;
  fail(Fault::failed, "rank {} sends {} bytes, but rank {} {} {} in {}", rank_, message.bytes, room_.rank,
       call.collective() ? "expects" : "has room for", room_bytes, describe_call(transfer.frame.header));
}

void Peer::probe() {
  const auto unprobed = [](const Transfer& transfer) {
    return transfer.frame.header.signature.collective() && !transfer.probed;
  };
  auto* waiting = posted_.find(unprobed);
  if (waiting == nullptr) waiting = offered_.find(unprobed);
  if (waiting != nullptr)
    waiting->probed = post_notice(probe_frame_, Header::Kind::probe, waiting->frame.header);
}

std::optional<Header> Peer::check_probe() {
  if (!probe_) return {};
  const auto verdict = room_.agreement.judge(rank_, *probe_);
  if (verdict == Agreement::Verdict::not_yet_called) return {};
  const auto probe = std::exchange(probe_, {});
  return verdict == Agreement::Verdict::forgotten ? probe : std::nullopt;
}

void Peer::tell_passed(const Header& probe) { post_notice(passed_frame_, Header::Kind::passed, probe); }

void Peer::on_passed(const Header& call) const {
  const auto in_call = [&](const Transfer& transfer) { return transfer.matches(call); };
  if (posted_.find(in_call) == nullptr && offered_.find(in_call) == nullptr) return;
  fail(Fault::failed,
       "ranks {} and {} disagree on their group's collective call {}: rank {} calls {}, and rank {} has gone "
       "on without it",
       std::min(rank_, room_.rank), std::max(rank_, room_.rank), call.tag + 1, room_.rank,
       describe(call.signature), rank_);
}

void Peer::inquire() {
  if (!awaits_report_) awaits_report_ = post_notice(inquiry_frame_, Header::Kind::inquiry);
}

void Peer::answer_inquiry(const Header& report, const Region& tallies) {
  if (std::exchange(owes_report_, false)) post_notice(report_frame_, Header::Kind::report, report, tallies);
}

Region Peer::on_report(const Header& report) {
  require_sound(std::exchange(awaits_report_, false), "a report that it had not asked for");
  room_.news_of_waits = true;
  const auto tallies = room_.waits.note(rank_, report);
  return Region::of(tallies.data(), tallies.size_bytes());
}

void Peer::say_farewell() {
  post_notice(last_frame_, Header::Kind::farewell);
  // Bytes that arrive after the other end has closed would make it reset the connection.
  said_farewell_ = true;
}

void Peer::on_farewell() {
  left_ = true;
  ++room_.departures;
  for (const auto* waiting : {posted_.front(), offered_.front()}) {
    if (waiting != nullptr) fail_left(*waiting);
  }
}

void Peer::say_failure(Rank culprit, const std::string& reason) {
  // Behind a frame that is stuck it would never arrive. The closing of the link must then do.
  if (link().sending()) return;
  last_frame_.header = {.tag = culprit, .bytes = reason.size()};
  post(last_frame_, Header::Kind::failure, Region::of(reason.data(), reason.size()));
}

void Peer::require_all_received() const {
  const auto* early = room_.early.find([&](const Early& waiting) { return waiting.from == rank_; });
  if (early == nullptr) return;
  const auto& message = early->header;
  if (message.signature.collective())
    fail(Fault::failed, "rank {} left without joining rank {} in {}", room_.rank, rank_,
         describe(message.signature));
  fail(Fault::failed, "rank {} left without receiving the message with tag {} from rank {}", room_.rank,
       message.tag, rank_);
}

void Peer::fail_garbled(std::string_view what) const {
  fail(Fault::failed, "rank {} got {} from rank {}; the connection, or the memory of one of them, is damaged",
       room_.rank, what, rank_);
}

void Peer::fail_lost() const {
  throw RankLost(rank_, fmt::format("rank {} is lost: {}", rank_, link().end()));
}

void Peer::fail_left(const Transfer& transfer) const {
  fail(Fault::failed, "rank {} left early: rank {} needs it for {}", rank_, room_.rank,
       describe_call(transfer.frame.header));
}

}  // namespace shoal::groups
